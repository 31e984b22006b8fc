"""Adds keys to an EncryptionConfiguration, orders them and takes them out. It does no I/O.

Of the first entry that covers a resource, the first key writes it. All others only read.
"""

from __future__ import annotations

import base64
import os
from collections.abc import Iterable
from typing import Any

from .._base.errors import InvalidInput, some
from .._base.yaml_documents import each_document
from .encryption import IDENTITY, KMS, keys_in

Config = dict[str, Any]
# An item of the config's `resources`: some resources, and the providers for them.
Entry = dict[str, Any]
Provider = dict[str, Any]

SECRETS = "secrets"
_PLAIN: Provider = {IDENTITY: {}}


def parsed(text: str | None) -> Config:
    config: Config = next(each_document(text or ""), {})
    keys_in(config)
    return config


def require_rotatable(config: Config) -> None:
    if any(key.provider == KMS for key in keys_in(config)):
        raise InvalidInput("it names a KMS, whose keys only that KMS can replace")
    if patterns := [name for name in _resources(config) if name.startswith("*.")]:
        raise InvalidInput(
            f"{some(patterns)} also covers values that no request to the API can rewrite; list the resources by name"
        )


def with_new_key(config: Config, name: str) -> Config:
    """Adds a key that only reads, for Secrets and for whatever else is encrypted. Each entry keeps its cipher."""
    entries = list(config["resources"])
    if SECRETS not in _resources(config):
        entries.append({"resources": [SECRETS], "providers": [_PLAIN]})

    def extended(entry: Entry) -> Entry:
        (kind,) = entry["providers"][0]
        if kind == IDENTITY and SECRETS not in entry["resources"]:
            return entry
        key = {"name": name, "secret": base64.b64encode(os.urandom(32)).decode()}
        return {
            **entry,
            "providers": [*entry["providers"], {"secretbox" if kind == IDENTITY else kind: {"keys": [key]}}],
        }

    return {**config, "resources": list(map(extended, entries))}


def with_first(config: Config, name: str) -> Config:
    entries = [
        {**entry, "providers": sorted(entry["providers"], key=lambda provider: _name(provider) != name)}
        for entry in config["resources"]
    ]
    return {**config, "resources": entries}


def without_others(config: Config, name: str) -> tuple[Config, list[Entry]]:
    """Returns the config with no other key, and an entry for each key that has left it."""
    kept, dropped = [], []
    for entry in config["resources"]:
        providers = _one_key_each(entry)
        staying = [provider for provider in providers if provider == _PLAIN or _name(provider) == name]
        kept.append({**entry, "providers": staying})
        dropped += [{**entry, "providers": [provider]} for provider in providers if provider not in staying]
    return {**config, "resources": kept}, dropped


def with_read_only(config: Config, sources: Iterable[Entry]) -> Config:
    """Returns a config that also reads what the `sources` read, and writes as before."""
    entries = [{**entry, "providers": list(entry["providers"])} for entry in config["resources"]]
    for source in sources:
        if uncovered := [name for name in source["resources"] if not _is_covered(name, entries)]:
            entries.append({"resources": uncovered, "providers": [_PLAIN]})
        for entry in entries:
            pairs = ((own, theirs) for own in entry["resources"] for theirs in source["resources"])
            if any(_covers(own, theirs) or _covers(theirs, own) for own, theirs in pairs):
                for provider in _one_key_each(source):
                    if not _is_there(provider, entry, entries):
                        entry["providers"].append(provider)
    return {**config, "resources": entries}


def left_plain(config: Config, by: Config) -> list[Entry]:
    """Returns an entry for those resources of `config` that the config `by` does not encrypt at all."""
    names = [name for name in _resources(config) if not _is_covered(name, by["resources"])]
    return [{"resources": names, "providers": [_PLAIN]}] if names else []


def written_prefixes(config: Config) -> dict[str, bytes]:
    """Returns, by resource, how a value starts that is written now. It is empty for one that is not encrypted."""
    found: dict[str, bytes] = {}
    for entry in config["resources"]:
        first = entry["providers"][0]
        (kind,) = first
        for resource in entry["resources"]:
            found.setdefault(resource, b"" if kind == IDENTITY else f"k8s:enc:{kind}:v1:{_name(first)}:".encode())
    return found


def _is_there(provider: Provider, entry: Entry, entries: Iterable[Entry]) -> bool:
    if KMS not in provider:
        return provider in _one_key_each(entry)
    # The API server refuses a file that has the name of a KMS twice, whatever else differs.
    return any(
        KMS in own and own[KMS]["name"] == provider[KMS]["name"] for item in entries for own in item["providers"]
    )


def _resources(config: Config) -> list[str]:
    return [name for entry in config["resources"] for name in entry["resources"]]


def _is_covered(resource: str, entries: Iterable[Entry]) -> bool:
    return any(_covers(pattern, resource) for entry in entries for pattern in entry["resources"])


def _covers(pattern: str, resource: str) -> bool:
    return pattern in (resource, "*.*", f"*.{resource.partition('.')[2]}")


def _name(provider: Provider) -> str:
    """Returns the name of the provider's first key, or "" for identity and a KMS."""
    (settings,) = provider.values()
    return str(settings["keys"][0]["name"]) if "keys" in settings else ""


def _one_key_each(entry: Entry) -> list[Provider]:
    return [
        {kind: part}
        for provider in entry["providers"]
        for kind, settings in provider.items()
        for part in ([settings] if kind in (IDENTITY, KMS) else [{"keys": [key]} for key in settings["keys"]])
    ]
