"""Reads a component's configuration file from a variable: a mapping, YAML text, or a path on the controller."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._addons.sources import as_json
from ..._base import codec, paths, values, yaml_documents
from ..._base.errors import InvalidInput, about
from ..._base.options import Kind
from ..._host.files import File
from ..._host.named_files import MAX_SAVED_SIZE

Document = dict[str, Any]

# The user's own plays may write files of the usual names to /etc/kubernetes itself.
FOLDER = f"{paths.KUBERNETES}/boatyard"
# The fields of Kubernetes' configuration files that name another file.
_FILE_FIELDS = ("kubeConfigFile", "kubeconfig", "caFile", "certFile", "keyFile")


def _source(value: object) -> object:
    if not isinstance(value, (dict, str)):
        raise InvalidInput("expected a mapping, YAML text, or the path of a file on the controller")
    return values.decoded(values.verbatim(value), "{") if isinstance(value, str) else value


# A file is read only when a component is planned, so that a backup or a reset does not need it.
SOURCE = Kind(_source, {"type": "raw"})


@dataclass(frozen=True)
class ConfigFile:
    variable: str
    kind: str
    name: str
    # The component's flag that names the file.
    flag: str

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.name}.json"

    def read(self, source: object) -> Document:
        """Returns the user's document, or an empty one if the variable is unset."""
        if not source:
            return {}
        with about(self.variable):
            document = values.mapping(as_json(_parsed(source) if isinstance(source, str) else source))
            if document.setdefault("kind", self.kind) != self.kind:
                raise InvalidInput(f"its kind is {document['kind']}, not {self.kind}")
            if len(values.verbatim(codec.document(document)).encode()) > MAX_SAVED_SIZE:
                raise InvalidInput(f"it is larger than the limit of {MAX_SAVED_SIZE >> 20} MiB")
            for path in named_paths(document):
                if not path.startswith("/"):
                    raise InvalidInput(f"{path} is not an absolute path; put that file on the hosts with host_files")
        return document

    def entries(self, document: Document, key: str) -> list[Document]:
        """Returns a field that must be a list of mappings."""
        found = document.get(key) or []
        if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
            raise InvalidInput(f"{self.variable}: {key} is not a list of mappings")
        return found

    def file(self, document: Document, api_version: str, owner: str, is_users: bool = True) -> File:
        content = codec.document({"apiVersion": api_version, "kind": self.kind, **document})
        variable = self.variable if is_users else ""
        # A scheduler's extender may have its key in the file.
        return File(self.path, content, 0o600, owner, shown=True, secret_key="keyData", variable=variable)


def named_paths(document: Document) -> list[str]:
    plugins = document.get("plugins") if document.get("kind") == "AdmissionConfiguration" else []
    of_plugins = (plugin.get("path") for plugin in values.items(plugins) if isinstance(plugin, dict))
    return sorted({path for path in (*of_plugins, *_file_fields(document)) if path and isinstance(path, str)})


def refuse_encrypted(text: str) -> None:
    if text.lstrip().startswith("$ANSIBLE_VAULT"):
        raise InvalidInput("it is encrypted; give its text with the lookup ansible.builtin.file, which decrypts")


def _parsed(source: str) -> object:
    if re.search(r"^\ufeff?[\[{]|[\r\n]|: ", source.strip()):
        return _only_document(source)
    with about(source.strip()):
        return _only_document(yaml_documents.text_of_file(Path(os.path.expanduser(source.strip()))))


def _only_document(text: str) -> object:
    found = [document for document in yaml_documents.documents_in_text(text) if document is not None]
    if len(found) != 1:
        raise InvalidInput(f"it has {len(found)} documents, and needs exactly one")
    if isinstance(found[0], str):
        refuse_encrypted(found[0])
    if not isinstance(found[0], dict):
        raise InvalidInput("it is not a mapping")
    yaml_documents.refuse_repeated_keys(text)
    return found[0]


def _file_fields(value: object) -> Iterator[object]:
    if isinstance(value, dict):
        yield from (value[key] for key in _FILE_FIELDS if key in value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _file_fields(item)
