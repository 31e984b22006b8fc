"""Reads kubeconfigs as kubectl does. No error quotes their content."""

from __future__ import annotations

import base64
import copy
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base import addresses, pem
from .._base.errors import Failure, InvalidInput, Problems, suggestion
from .._base.yaml_documents import documents_in_file, documents_in_text, text_of

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
LOOKED_IN = "no kubeconfig is given, K8S_AUTH_KUBECONFIG and KUBECONFIG are unset, and this is not a pod"

Section = dict[str, Any]
# This maps each Kubernetes option that names a file to its section and field in a kubeconfig.
FILE_FIELDS = {
    "ca_cert": ("cluster", "certificate-authority"),
    "client_cert": ("user", "client-certificate"),
    "client_key": ("user", "client-key"),
}
_PATHS = ("tokenFile", *(name for _, name in FILE_FIELDS.values()))


@dataclass(frozen=True)
class Context:
    origin: str
    # Both sections have the kubeconfig's own field names, and absolute paths.
    cluster: Section
    user: Section = field(repr=False)

    @property
    def insecure(self) -> bool:
        return self.cluster.get("insecure-skip-tls-verify") is True

    def content(self, section: Section, name: str) -> str:
        """Returns the PEM text of the field `name` or `name-data`, or "" if neither is set."""
        if section.get(name):
            return pem.tidied(read_text(section[name], f"{name} of {self.origin}"))
        try:
            encoded = "".join((section.get(f"{name}-data") or "").split())
            return pem.tidied(base64.b64decode(encoded, validate=True).decode())
        except (ValueError, AttributeError):
            raise InvalidInput(f"{name}-data of {self.origin} is not PEM text in base64") from None


class Kubeconfig:
    def __init__(self, title: str, documents: Mapping[str, list[Any]]) -> None:
        """`documents` maps each file's path, or "" for text, to its content. The first entry of a name wins."""
        self.title, self._documents, self._as_read = title, documents, copy.deepcopy(documents)
        # Credential plugins run in this folder.
        self.folder = os.path.dirname(next(iter(documents)))
        self._entries: dict[str, dict[str, Section]] = {"context": {}, "cluster": {}, "user": {}}
        self._current = None
        try:
            for path, config in ((path, one) for path, found in documents.items() for one in found if one is not None):
                self._current = self._current or config.get("current-context")
                for kind, known in self._entries.items():
                    for entry in config.get(f"{kind}s") or ():
                        section = _anchored(entry.get(kind) or {}, os.path.dirname(path))
                        known.setdefault(str(entry.get("name", "")), {**entry, kind: section})
        except (AttributeError, TypeError):
            raise InvalidInput(f"{title} is malformed: it needs lists of clusters, users and contexts") from None

    @property
    def document(self) -> dict[str, Any]:
        """Returns all files merged into one kubeconfig."""
        lists = {f"{kind}s": list(known.values()) for kind, known in self._entries.items()}
        return {"current-context": self._current, **lists}

    def context(self, name: str = "") -> Context:
        chosen = self._pick("context", name or self._current)
        is_anonymous = chosen and not chosen.get("user")
        user = {} if is_anonymous else self._pick("user", chosen.get("user"))
        return Context(self.title, self._pick("cluster", chosen.get("cluster")), user)

    def save_changes(self) -> None:
        """Writes back a token that an auth-provider has renewed in `document`, which shares it with the files."""
        import yaml

        for path, documents in self._documents.items():
            if path and documents != self._as_read[path]:
                Path(path).write_text(yaml.safe_dump_all(documents), encoding="utf-8")

    def _pick(self, kind: str, name: object) -> Section:
        sections: dict[str, Section] = {key: entry[kind] for key, entry in self._entries[kind].items()}
        if not name and len(sections) <= 1:
            return next(iter(sections.values()), {})
        if not name:
            raise InvalidInput(f"{self.title} has several {kind}s and selects none; set current-context")
        if str(name) not in sections:
            raise InvalidInput(f"{self.title} has no {kind} {name!r}{suggestion(str(name), sections)}")
        return sections[str(name)]


def read_text(path: str, what: str) -> str:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise Failure(f"cannot read {path} ({what}): {error.strerror}") from None
    return text_of(data, errors="replace")


def paths_in(given: str) -> list[str]:
    """Reads one path, or a list of them as in KUBECONFIG."""
    listed = [given] if os.path.exists(given) else given.split(os.pathsep)
    return [os.path.expanduser(path) for path in listed if path]


def find(given: str = "", context: str = "") -> Context | None:
    if given.startswith("{") or "\n" in given:
        raise InvalidInput("kubeconfig: give the path of a file on the host, not its content")
    for source in (given, os.environ.get("K8S_AUTH_KUBECONFIG", ""), os.environ.get("KUBECONFIG", "")):
        if listed := paths_in(source):
            # Like kubectl, skip the absent files of a list.
            present = [path for path in listed if os.path.exists(path)]
            if not present:
                raise Failure(f"cannot read {listed[0]} (the kubeconfig): No such file or directory")
            return _from_files(f"the kubeconfig {os.pathsep.join(present)}", present).context(context)
    if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
        server = f"https://{addresses.host_port(host, os.environ.get('KUBERNETES_SERVICE_PORT') or 443)}"
        cluster = {"server": server, "certificate-authority": f"{SERVICE_ACCOUNT}/ca.crt"}
        return Context("the pod's service account", cluster, {"tokenFile": f"{SERVICE_ACCOUNT}/token"})
    return None


def load(source: object) -> Kubeconfig:
    """`source` is a mapping, its text, or paths joined by colons, of which some may be absent."""
    title = "the given kubeconfig"
    if not isinstance(source, str):
        return Kubeconfig(title, {"": [source]})
    if re.search(r"\n|: |^\W*\{", source.strip()):
        try:
            documents = documents_in_text(source, numbers=False)
        except InvalidInput as error:
            raise InvalidInput(f"{title}: {error}") from None
        return Kubeconfig(title, {"": documents})
    # A long word is more likely a kubeconfig in base64 than a path.
    if not re.search(r"[A-Za-z0-9+]{40}", source):
        title = f"the kubeconfig {source.strip()}"
    present = list(filter(os.path.isfile, paths_in(source.strip())))
    if not present:
        raise InvalidInput(f"{title} does not exist; set kubeconfig or KUBECONFIG, or host and api_key")
    return _from_files(title, present)


def _from_files(title: str, paths: list[str]) -> Kubeconfig:
    problems, documents = Problems(), {}
    for path in paths:
        with problems.about(f"the kubeconfig {path}"):
            documents[os.path.abspath(path)] = documents_in_file(Path(path), numbers=False)
    problems.raise_if_any()
    return Kubeconfig(title, documents)


def _anchored(section: Section, folder: str) -> Section:
    """Resolves paths, and a command that has a slash, against the folder of the file that names them."""
    result = {**section, **{key: os.path.join(folder, section[key]) for key in _PATHS if section.get(key)}}
    command = (section.get("exec") or {}).get("command") or ""
    if "/" in command:
        result["exec"] = {**section["exec"], "command": os.path.join(folder, command)}
    return result
