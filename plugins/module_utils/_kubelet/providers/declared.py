"""Reads providers as users list them: the kubelet's own fields, a preset, and where the binary comes from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._base import addresses, values
from ..._base.errors import InvalidInput, Problems, suggestion
from ..._base.versions import Version
from .config import FIELDS, checked_config, config_of, title, without_unset
from .presets import PRESETS

KEYS = (*FIELDS, "preset", "src", "url", "checksum")


@dataclass(frozen=True)
class Binary:
    """Where a provider's program comes from. With neither `src` nor `url`, it must be on the host already."""

    src: str = ""
    url: str = field(default="", repr=False)
    sha256: str = ""


@dataclass(frozen=True)
class Provider:
    # Its entry in the kubelet's config.
    entry: dict[str, Any] = field(repr=False)
    binary: Binary = Binary()

    @property
    def name(self) -> str:
        return str(self.entry["name"])

    def with_checksum(self, by_src: Mapping[str, str]) -> Provider:
        """Returns the provider with the checksum of its file on the controller, and refuses one that differs."""
        src, given = self.binary.src, self.binary.sha256
        if not src:
            return self
        if given not in ("", by_src[src]):
            raise InvalidInput(f"provider {self.name}: wrong checksum: {src} has SHA-256 {by_src[src]}, not {given}")
        return Provider(self.entry, Binary(src, sha256=by_src[src]))


def read_providers(providers: object, version: Version, gates: Mapping[str, bool]) -> list[Provider]:
    problems, entries, binaries = Problems(), [], []
    for index, item in enumerate(listed(providers)):
        with problems.about(title(item, index)):
            given = _with_preset(item)
            entries.append({key: value for key, value in given.items() if key in FIELDS})
            with problems.about(title(given, index)):
                binaries.append(_binary(given))
    with problems.about():
        entries = checked_config(config_of(entries), version, gates)["providers"] if entries else []
    problems.raise_if_any()
    return [Provider(entry, binary) for entry, binary in zip(entries, binaries)]


def check_providers(providers: object, version: Version, gates: Mapping[str, bool]) -> None:
    read_providers(providers, version, gates)


def listed(providers: object) -> list[Any]:
    """Accepts a list, its JSON, or presets' names separated by commas."""
    if values.is_unset(providers):
        return []
    items = values.items(values.plain(providers))
    # Text that is not JSON was split at its commas, and a piece of it may be a secret.
    if any(isinstance(item, str) and not re.fullmatch(r"[\w.-]+", item) for item in items):
        raise InvalidInput("expected a list of mappings or of presets' names, or its JSON")
    return items


def names_in(providers: object) -> list[str]:
    """Reads only the names, since removal needs nothing else about a provider."""
    problems, names = Problems(), []
    for index, item in enumerate(listed(providers)):
        with problems.about(title(item, index)):
            name = _with_preset(item).get("name")
            if name is None:
                raise InvalidInput("name is required")
            names.append(values.text(name))
    problems.raise_if_any()
    return names


def sources_in(providers: object) -> dict[str, str]:
    """Returns each `src` by its provider's name. It skips invalid entries, which `read_providers` reports."""
    sources = {}
    for item in listed(providers):
        with suppress(InvalidInput):
            given = _with_preset(item)
            if "src" in given:
                sources[str(given.get("name"))] = values.text(given["src"])
    return sources


def _with_preset(item: object) -> dict[str, Any]:
    given: dict[str, Any] = {"preset": item} if isinstance(item, str) else without_unset(values.mapping(item))
    by_program = {preset["name"]: preset for preset in PRESETS.values()}
    known = {**PRESETS, **by_program}
    if "preset" in given:
        name = values.text(given["preset"]).lower()
        if name not in known:
            raise InvalidInput(f"preset: {name!r} is not one of {', '.join(PRESETS)}")
        given = {**known[name], **given}
    elif str(given.get("name")) in PRESETS and "matchImages" not in given:
        preset = PRESETS[given["name"]]
        given = {**preset, **given, "name": preset["name"]}
    else:
        given = {**by_program.get(str(given.get("name")), {}), **given}
    if isinstance(given.get("matchImages"), str):
        given["matchImages"] = values.items(given["matchImages"])
    if isinstance(given.get("env"), Mapping) and "name" not in given["env"]:
        given["env"] = [{"name": name, "value": value} for name, value in given["env"].items()]
    return given


def _binary(given: Mapping[str, Any]) -> Binary:
    problems, read = Problems(), {}
    for key in given:
        if key not in KEYS:
            problems.add(f"unknown key {key!r}{suggestion(key, KEYS)}")
    for key, reader in (("src", values.text), ("url", addresses.url), ("checksum", _sha256)):
        with problems.about(key):
            read[key] = reader(given[key]) if key in given else ""
    if "src" in given and "url" in given:
        problems.add("give src or url, not both")
    if "url" in given and "checksum" not in given:
        problems.add("url needs a checksum, as in sha256:HEX")
    problems.raise_if_any()
    return Binary(read["src"], read["url"], read["checksum"])


def _sha256(value: object) -> str:
    found = re.fullmatch(r"(?:sha256:)?([0-9a-f]{64})", values.text(value).lower())
    if not found:
        raise InvalidInput(f"{value!r} is not a SHA-256: 64 hex digits, with or without sha256: before them")
    return found[1]
