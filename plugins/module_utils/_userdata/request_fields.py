"""Reads a UserDataRequest's KubeletConfigs and ContainerRuntime, in the terms of the kubelet and containerd roles."""

from __future__ import annotations

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems, suggestion
from .._base.options import record
from .._components.containerd import ContainerdOptions, Registry
from .._kubelet import schema
from .._kubelet.arguments import read_pairs
from .._kubelet.spec import ANY_VERSION

# Maps each key to the separator within its pairs, or to "" if its value is not a list of pairs.
_KUBELET_KEYS = {
    **dict.fromkeys(("KubeReserved", "SystemReserved"), "="),
    "EvictionHard": "<",
    **dict.fromkeys(("MaxPods", "ContainerLogMaxSize", "ContainerLogMaxFiles"), ""),
    **dict.fromkeys(("ImageGCHighThresholdPercent", "ImageGCLowThresholdPercent"), ""),
    **dict.fromkeys(("ImageMinimumGCAge", "ImageMaximumGCAge"), ""),
}
_CONTAINERD_OPTIONS = {"SandboxImage": "sandbox_image", "ContainerdVersion": "version"}
_LOGS = ("ContainerLogMaxFiles", "ContainerLogMaxSize")
_REGISTRY_KEYS = ("InsecureRegistries", "RegistryMirrors", "RegistryCredentials")
_RUNTIME_KEYS = ("Containerd", "Docker", *_REGISTRY_KEYS, *_CONTAINERD_OPTIONS, *_LOGS)
_LOGIN_KEYS = ("username", "password", "auth", "identitytoken", "email", "serveraddress")


def go_fields(value: object, known: Iterable[str], problems: Problems) -> dict[str, Any]:
    """Returns the fields that are set, with each key spelled as in `known`.

    As in Go's JSON decoder, keys match in any case and null counts as absent. Keys in snake case match too.
    """
    spelling, found = {name.lower(): name for name in known}, {}
    for key, item in ({} if values.is_unset(value) else values.mapping(value)).items():
        name = spelling.get(key.lower().replace("_", ""))
        if name is None:
            problems.add(f"unknown key {key!r}{suggestion(key, spelling.values())}")
        elif not values.is_unset(item):
            found[name] = item
    return found


def read_kubelet_configs(value: object) -> dict[str, Any]:
    problems, config = Problems(), {}
    for key, given in go_fields(value, _KUBELET_KEYS, problems).items():
        name = key[0].lower() + key[1:]
        with problems.about(key):
            paired = _KUBELET_KEYS[key] and not isinstance(given, dict)
            read = read_pairs(list(map(values.text, values.items(given))), _KUBELET_KEYS[key]) if paired else given
            config[name] = schema.FIELDS[name](read, ANY_VERSION)
    problems.raise_if_any()
    return config


@dataclass(frozen=True)
class Runtime:
    # The fields that it sets in ContainerdOptions, and in each host's Registry.
    options: dict[str, Any] = field(default_factory=dict)
    registries: dict[str, dict[str, Any]] = field(default_factory=dict)
    kubelet_config: dict[str, Any] = field(default_factory=dict)

    def over(self, base: ContainerdOptions) -> ContainerdOptions:
        by_host = {registry.host: registry for registry in base.registries}
        for host, settings in self.registries.items():
            by_host[host] = replace(by_host.get(host) or Registry(host=host), **settings)
        return replace(base, registries=list(by_host.values()), **self.options)


def read_runtime(value: object) -> Runtime:
    problems, runtime = Problems(), Runtime()
    given = go_fields(value, _RUNTIME_KEYS, problems)
    if "Docker" in given and "Containerd" not in given:
        problems.add("Docker: no kubelet since 1.24 runs on it; ask for Containerd")
    for key in _CONTAINERD_OPTIONS.keys() & given.keys():
        with problems.about(key):
            read = record(ContainerdOptions).read({_CONTAINERD_OPTIONS[key]: given[key]})
            runtime.options[_CONTAINERD_OPTIONS[key]] = getattr(read, _CONTAINERD_OPTIONS[key])
    with problems.about():
        runtime.kubelet_config.update(read_kubelet_configs({key: given.get(key) for key in _LOGS}))

    def add(host: object, **settings: object) -> None:
        read = record(Registry, "host").read({"host": host, **settings})
        runtime.registries.setdefault(read.host, {}).update({name: getattr(read, name) for name in settings})

    with problems.about("InsecureRegistries"):
        for host in values.items(given.get("InsecureRegistries", [])):
            add(host, validate_certs=False)
    with problems.about("RegistryMirrors"):
        for host, mirrors in values.mapping(given.get("RegistryMirrors", {})).items():
            add(host, mirror=mirrors)
    with problems.about("RegistryCredentials"):
        for host, login in values.mapping(given.get("RegistryCredentials", {})).items():
            # Docker's own name for its registry ends in /v1/.
            add(host.rstrip("/").removesuffix("/v1"), **_login(login))
    problems.raise_if_any()
    return runtime


def _login(value: object) -> dict[str, Any]:
    problems = Problems()
    given = go_fields(value, _LOGIN_KEYS, problems)
    problems.raise_if_any()
    if "auth" in given and "username" not in given:
        try:
            given["username"], given["password"] = base64.b64decode(given["auth"], validate=True).decode().split(":", 1)
        except (ValueError, TypeError):
            raise InvalidInput("auth is not USER:PASSWORD in base64") from None
    if "username" not in given and "identitytoken" not in given:
        raise InvalidInput("an entry needs username, auth or identitytoken")
    return {name: given.get(name.replace("_", "")) for name in ("username", "password", "identity_token")}
