"""Reads the options that say where the client CA comes from and where it is written."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Optional

from ..._base import addresses
from ..._base.errors import Problems
from ..._k8s import kubeconfig
from . import ca_bundle

CONFIGMAP_OPTION = {
    "type": "dict",
    "options": {
        "namespace": {"type": "str", "default": "kube-system"},
        "name": {"type": "str", "required": True},
        "key": {"type": "str", "default": "client-ca-file", "no_log": False},
    },
}
SOURCE_OPTIONS = {
    "kubeconfig": {"type": "path"},
    "context": {"type": "str"},
    "client_ca_configmap": CONFIGMAP_OPTION,
    "client_ca_file": {"type": "path"},
    # no_log hides a private key that was pasted along with the certificate.
    "client_ca_data": {"type": "str", "no_log": True},
    "exclude_fingerprints": {"type": "list", "elements": "str", "default": []},
    "dest": {"type": "path"},
}


@dataclass(frozen=True)
class ConfigMap:
    namespace: str
    name: str
    key: str

    def __str__(self) -> str:
        return f"ConfigMap {self.namespace}/{self.name}"


@dataclass(frozen=True)
class Request:
    kubeconfig: str = ""
    context: str = ""
    configmap: Optional[ConfigMap] = None
    file: str = ""
    data: str = ""
    excluded: list[str] = field(default_factory=list)
    dest: str = ""
    # The fingerprints of the front-proxy CAs and client CAs that the cluster publishes.
    front_proxy_cas: list[str] = field(default_factory=list)
    cluster_cas: list[str] = field(default_factory=list)


def read_request(options: Mapping[str, Any], problems: Problems) -> Request:
    return Request(
        kubeconfig=_kubeconfig(options.get("kubeconfig") or ""),
        context=options.get("context") or "",
        configmap=_configmap(options.get("client_ca_configmap"), problems),
        file=_path(options.get("client_ca_file")),
        data=options.get("client_ca_data") or "",
        excluded=_excluded(options.get("exclude_fingerprints") or [], problems),
        dest=_path(options.get("dest")),
    )


def _path(given: str | None) -> str:
    # The path is made absolute, since the timer has another working directory.
    return os.path.abspath(given) if given else ""


def _kubeconfig(given: str) -> str:
    # A kubeconfig's content in place of a path stays as it is, so that the reader of kubeconfigs can refuse it.
    return given if given.startswith("{") else os.pathsep.join(map(_path, kubeconfig.paths_in(given)))


def _configmap(given: Mapping[str, str] | None, problems: Problems) -> ConfigMap | None:
    if given is None:
        return None
    for part in ("namespace", "name"):
        with problems.about(f"client_ca_configmap.{part}"):
            addresses.dns_name(given[part])
    if not re.fullmatch(r"[\w.-]+", given["key"] or ""):
        problems.add(f"client_ca_configmap.key: {given['key']!r} is not a ConfigMap's key")
    elif given["key"].startswith("requestheader-"):
        problems.add(f"client_ca_configmap.key: {given['key']} belongs to the front-proxy CA; use client-ca-file")
    return ConfigMap(given["namespace"], given["name"], given["key"])


def _excluded(given: list[str], problems: Problems) -> list[str]:
    found = []
    for written in given:
        with problems.about("exclude_fingerprints"):
            found.append(ca_bundle.fingerprint(written))
    return found
