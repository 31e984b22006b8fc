"""Checks a CredentialProviderConfig as the kubelet of a given version does. No message quotes anything from `env`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..._base import values
from ..._base.errors import InvalidInput, Problems, suggestion
from ..._base.options import Kind, list_of
from ..._base.versions import Version
from ..node import qualified_name
from .patterns import read_pattern

KIND = "CredentialProviderConfig"
FILE_VERSIONS = tuple(f"kubelet.config.k8s.io/{name}" for name in ("v1", "v1beta1", "v1alpha1"))
PROTOCOLS = tuple(f"credentialprovider.kubelet.k8s.io/{name}" for name in ("v1", "v1beta1", "v1alpha1"))
FIELDS = ("name", "apiVersion", "matchImages", "defaultCacheDuration", "args", "env", "tokenAttributes")
DEFAULT_CACHE_DURATION = "5m"
TOKEN_GATE = "KubeletServiceAccountTokenForCredentialProviders"
HIDDEN = "(secret)"

# One provider in a config.
Entry = dict[str, Any]

_GO_DURATION = r"[-+]?(?:0|(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|\xb5s|\u03bcs|ms|s|m|h))+)"
_ANNOTATION_LISTS = ("requiredServiceAccountAnnotationKeys", "optionalServiceAccountAnnotationKeys")
_Readers = Mapping[str, Callable[[Any], Any]]


def checked_config(config: Mapping[str, Any], version: Version, gates: Mapping[str, bool]) -> dict[str, Any]:
    """Returns the config with its defaults filled in. `gates` are the kubelet's feature gates."""
    problems = Problems()
    given = {"apiVersion": FILE_VERSIONS[0], "kind": KIND, **without_unset(values.mapping(config))}
    readers = {"apiVersion": _one_of(FILE_VERSIONS), "kind": _one_of((KIND,)), "providers": _non_empty(_listed)}
    checked = _read(given, readers, ("providers",), problems)
    providers, names = [], []
    for index, entry in enumerate(checked.get("providers", ())):
        name = entry.get("name") if isinstance(entry, Mapping) else None
        if name and name in names:
            problems.add(f"{title(entry, index)}: the name is used twice")
        names.append(name)
        with problems.about(title(entry, index)):
            providers.append(_provider(entry, given["apiVersion"], version, gates))
    problems.raise_if_any()
    return {**checked, "providers": providers}


def config_of(providers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {"apiVersion": FILE_VERSIONS[0], "kind": KIND, "providers": list(providers)}


def without_secrets(config: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a valid config with the values in `env` hidden."""

    def shown(provider: Mapping[str, Any]) -> dict[str, Any]:
        env = [{"name": variable.get("name"), "value": HIDDEN} for variable in provider.get("env") or ()]
        return {**provider, **({"env": env} if env else {})}

    return {**config, "providers": [shown(provider) for provider in config["providers"]]} if config else {}


def title(entry: object, index: int) -> str:
    """Returns what messages call the entry: its name, or else its position."""
    name = entry.get("name") if isinstance(entry, Mapping) else None
    return f"provider {name}" if name and isinstance(name, str) else f"provider {index + 1}"


def without_unset(given: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if not values.is_unset(value)}


def go_duration(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(_GO_DURATION, value):
        raise InvalidInput(f"{value!r} is not a duration such as 0s, 10m or 12h (the largest unit is h)")
    seconds = values.duration(value.lstrip("+-").replace("\u03bc", "u"))
    if seconds and value.startswith("-"):
        raise InvalidInput(f"{value!r} is negative")
    if seconds * 1e9 >= 2**63:
        raise InvalidInput(f"{value!r} is longer than the kubelet can count")
    return value


def _provider(entry: object, file_version: object, version: Version, gates: Mapping[str, bool]) -> dict[str, Any]:
    problems = Problems()
    defaults = {"apiVersion": PROTOCOLS[0], "defaultCacheDuration": DEFAULT_CACHE_DURATION}
    given = {**defaults, **without_unset(values.mapping(entry))}
    readers: _Readers = {
        "name": _name,
        "apiVersion": _one_of(PROTOCOLS),
        "matchImages": _non_empty(_each(read_pattern)),
        "defaultCacheDuration": go_duration,
        "args": _each(values.verbatim),
        "env": _env,
        "tokenAttributes": lambda value: _token_attributes(value, version, gates),
    }
    provider = _read(given, readers, ("name", "matchImages"), problems)
    if "tokenAttributes" in given and (file_version, given["apiVersion"]) != (FILE_VERSIONS[0], PROTOCOLS[0]):
        problems.add(f"tokenAttributes: needs the apiVersion {PROTOCOLS[0]}, in a file of {FILE_VERSIONS[0]}")
    problems.raise_if_any()
    return provider


def _name(value: object) -> str:
    name = values.verbatim(value)
    if name in (".", "..") or re.search(r"[/\s]", name) or len(name.encode()) > 240:
        raise InvalidInput(f"{name!r} is not a program's file name: no / or space, and neither . nor ..")
    return name


def _env(value: object) -> list[dict[str, str]]:
    if not isinstance(value, list):
        raise InvalidInput("expected a list of mappings with the keys name and value")
    problems, variables = Problems(), []
    for number, variable in enumerate(value, 1):
        with problems.about(f"entry {number}"):
            if not isinstance(variable, Mapping) or not {"name"} <= variable.keys() <= {"name", "value"}:
                raise InvalidInput("expected a mapping with the keys name and value, and no other")
            name, content = variable["name"], variable.get("value")
            if not isinstance(name, str) or not re.fullmatch(r"[^=\0]+", name):
                raise InvalidInput("its name must be text without =")
            variables.append({"name": name, "value": values.secret("" if content is None else content)})
    problems.raise_if_any()
    return variables


def _token_attributes(value: object, version: Version, gates: Mapping[str, bool]) -> dict[str, Any]:
    if version.series < (1, 33):
        raise InvalidInput(f"needs kubelet 1.33 or newer, not {version}")
    problems, given = Problems(), without_unset(values.mapping(value))
    beta = version.series >= (1, 34)
    if not gates.get(TOKEN_GATE, gates.get("AllBeta" if beta else "AllAlpha", beta)):
        problems.add(f"needs the feature gate {TOKEN_GATE}, which is off in this kubelet {version}")
    if not beta and given.pop("cacheType", None) is not None:
        problems.add(f"cacheType needs kubelet 1.34 or newer, not {version}; remove it")
    readers: _Readers = {
        "serviceAccountTokenAudience": values.verbatim,
        "requireServiceAccount": values.boolean,
        "cacheType": _one_of(("Token", "ServiceAccount")),
        **dict.fromkeys(_ANNOTATION_LISTS, _each(_annotation_key)),
    }
    needed = ("serviceAccountTokenAudience", "requireServiceAccount", *(["cacheType"] if beta else []))
    attributes = _read(given, readers, needed, problems)
    required, optional = (attributes.get(key, []) for key in _ANNOTATION_LISTS)
    for key in required + optional:
        if (required + optional).count(key) > 1:
            problems.add(f"the annotation key {key} is listed twice")
    if required and attributes.get("requireServiceAccount") is False:
        problems.add(f"{_ANNOTATION_LISTS[0]} needs requireServiceAccount: true")
    problems.raise_if_any()
    return attributes


def _annotation_key(value: object) -> str:
    key = values.text(value)
    try:
        qualified_name(key.lower())
    except InvalidInput:
        raise InvalidInput(f"{key!r} is not an annotation key such as example.com/role") from None
    return key


def _read(given: Mapping[str, Any], readers: _Readers, required: Iterable[str], problems: Problems) -> dict[str, Any]:
    read = {}
    for key, value in given.items():
        if key not in readers:
            problems.add(f"unknown key {key!r}{suggestion(key, readers)}")
            continue
        with problems.about(key):
            read[key] = readers[key](value)
    for key in required:
        if key not in given:
            problems.add(f"{key} is required")
    return read


def _listed(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidInput("expected a list")
    return value


def _each(read: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda value: list_of(Kind(read)).read(_listed(value))


def _non_empty(read: Callable[[Any], list[Any]]) -> Callable[[Any], list[Any]]:
    def read_some(value: object) -> list[Any]:
        if value == []:
            raise InvalidInput("needs at least one entry")
        return read(value)

    return read_some


def _one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def read(value: object) -> str:
        if value not in choices:
            raise InvalidInput(f"{values.verbatim(value)!r} is not one of {', '.join(choices)}")
        return str(value)

    return read
