"""machine-controller's ContainerRuntime, in the terms of the containerd role."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field, replace
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems
from .._base.options import read_options, record
from .._components.containerd import ContainerdOptions, Registry
from . import go_json
from .kubelet_configs import read_kubelet_configs

_OPTIONS = {"SandboxImage": "sandbox_image", "ContainerdVersion": "version"}
_LOGS = ("ContainerLogMaxFiles", "ContainerLogMaxSize")
_KEYS = ("Containerd", "Docker", "InsecureRegistries", "RegistryMirrors", "RegistryCredentials", *_OPTIONS, *_LOGS)
_LOGIN_KEYS = ("username", "password", "auth", "identitytoken", "email", "serveraddress")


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
    given = go_json.fields(value, _KEYS, problems)
    if "Docker" in given and "Containerd" not in given:
        problems.add("Docker: no kubelet since 1.24 runs on it; ask for Containerd")
    for key in _OPTIONS.keys() & given.keys():
        with problems.about(key):
            own = Problems()
            read = read_options(ContainerdOptions, {_OPTIONS[key]: given[key]}, own)
            own.raise_if_any()
            runtime.options[_OPTIONS[key]] = getattr(read, _OPTIONS[key])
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
    given = go_json.fields(value, _LOGIN_KEYS, problems)
    problems.raise_if_any()
    if "auth" in given and "username" not in given:
        try:
            given["username"], given["password"] = base64.b64decode(given["auth"], validate=True).decode().split(":", 1)
        except (ValueError, TypeError):
            raise InvalidInput("auth is not USER:PASSWORD in base64") from None
    if "username" not in given and "identitytoken" not in given:
        raise InvalidInput("an entry needs username, auth or identitytoken")
    return {name: given.get(name.replace("_", "")) for name in ("username", "password", "identity_token")}
