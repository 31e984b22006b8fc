"""Finds a kubeconfig, and picks the cluster and the user of its context."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base import addresses, pem, plain_yaml, yaml_stream
from .._base.errors import Failure, InvalidInput, suggestion

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
LOOKED_IN = "no kubeconfig is given, K8S_AUTH_KUBECONFIG and KUBECONFIG are unset, and this is not a pod"

Section = dict[str, Any]
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class Context:
    origin: str
    # With the kubeconfig's own field names, and absolute paths.
    cluster: Section
    user: Section = field(repr=False)

    @property
    def insecure(self) -> bool:
        return self.cluster.get("insecure-skip-tls-verify") is True

    def content(self, section: Section, name: str) -> str:
        """The PEM text that `name` or `name-data` holds; empty when neither is set."""
        if section.get(name):
            return pem.tidied(read_text(section[name], f"{name} of {self.origin}"))
        try:
            encoded = "".join((section.get(f"{name}-data") or "").split())
            return pem.tidied(base64.b64decode(encoded, validate=True).decode())
        except (ValueError, AttributeError):
            raise InvalidInput(f"{name}-data of {self.origin} is not PEM text in base64") from None


def read_text(path: str, what: str) -> str:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise Failure(f"cannot read {path} ({what}): {error.strerror}") from None
    # Windows PowerShell redirects output as UTF-16.
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")


def paths_in(given: str) -> list[str]:
    """One path, or a list as in KUBECONFIG."""
    listed = [given] if os.path.exists(given) else given.split(os.pathsep)
    return [os.path.expanduser(path) for path in listed if path]


def find(given: str = "", context: str = "") -> Context | None:
    if given.startswith("{") or "\n" in given:
        raise InvalidInput("kubeconfig: give the path of a file on the host, not its content")
    for source in (given, os.environ.get("K8S_AUTH_KUBECONFIG", ""), os.environ.get("KUBECONFIG", "")):
        if listed := paths_in(source):
            # Like kubectl, skip the absent files of a list.
            return _load([path for path in listed if os.path.exists(path)] or listed, context)
    if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
        server = f"https://{addresses.host_port(host, os.environ.get('KUBERNETES_SERVICE_PORT') or 443)}"
        cluster = {"server": server, "certificate-authority": f"{SERVICE_ACCOUNT}/ca.crt"}
        return Context("the pod's service account", cluster, {"tokenFile": f"{SERVICE_ACCOUNT}/token"})
    return None


def _load(paths: list[str], chosen: str) -> Context:
    texts = {path: read_text(path, "the kubeconfig") for path in paths}
    return choose(f"the kubeconfig {os.pathsep.join(paths)}", texts, chosen)


def choose(origin: str, texts: Mapping[str, str], chosen: str = "") -> Context:
    """`texts` are by path. The first document that names something wins."""
    known: dict[str, dict[str, Section]] = {"cluster": {}, "user": {}, "context": {}}
    for path, text in [(path, part) for path, whole in texts.items() for part in yaml_stream.split(whole)]:
        try:
            config = plain_yaml.load(text) or {}
            chosen = chosen or config.get("current-context") or ""
            for kind, sections in known.items():
                for entry in config.get(f"{kind}s") or []:
                    sections.setdefault(str(entry.get("name", "")), _anchored(entry.get(kind) or {}, path))
        except InvalidInput as error:
            raise InvalidInput(f"cannot read the kubeconfig {path}: {error}") from None
        except (AttributeError, TypeError):
            raise InvalidInput(f"{path} is not a kubeconfig: it needs lists of clusters, users and contexts") from None

    def pick(kind: str, name: object) -> Section:
        sections = known[kind]
        if not name and len(sections) <= 1:
            return next(iter(sections.values()), {})
        if not name:
            raise InvalidInput(f"{origin} has several {kind}s and selects none; set current-context")
        if str(name) not in sections:
            raise InvalidInput(f"{origin} has no {kind} {name!r}{suggestion(str(name), sections)}")
        return sections[str(name)]

    context = pick("context", chosen)
    anonymous = context and not context.get("user")
    user = {} if anonymous else pick("user", context.get("user"))
    return Context(origin, pick("cluster", context.get("cluster")), user)


def _anchored(section: Section, path: str) -> Section:
    """Paths are relative to the file that names them. So is a command, if it has a slash."""
    folder = os.path.dirname(os.path.abspath(path))
    result = {**section, **{key: os.path.join(folder, section[key]) for key in _PATHS if section.get(key)}}
    command = (section.get("exec") or {}).get("command") or ""
    if "/" in command:
        result["exec"] = {**section["exec"], "command": os.path.join(folder, command)}
    return result
