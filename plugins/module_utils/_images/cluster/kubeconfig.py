"""Reads kubeconfigs as kubectl does. No error quotes their content."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..._base.errors import InvalidInput, Problems
from ..._base.yaml_documents import documents_in_file, documents_in_text

# The section and field for each Kubernetes option that names a file.
FILE_FIELDS = {
    "ca_cert": ("cluster", "certificate-authority"),
    "client_cert": ("user", "client-certificate"),
    "client_key": ("user", "client-key"),
}


class Kubeconfig:
    def __init__(self, source: object) -> None:
        """`source` is a mapping, its text, or paths joined by colons, of which some may be absent."""
        self.title = "the given kubeconfig"
        self._files: dict[Path, list[Any]] = {}
        problems = Problems()
        if isinstance(source, str) and not re.search(r"\n|: |^\W*\{", source.strip()):
            self._read_files(source.strip(), problems)
            found = [(path.parent, document) for path, documents in self._files.items() for document in documents]
        else:
            with problems.about(self.title):
                found = [(Path(), one) for one in (documents_in_text(source) if isinstance(source, str) else [source])]
        problems.raise_if_any()
        self._as_read = copy.deepcopy(self._files)
        # Where credential plugins run.
        self.folder = next((str(path.parent) for path in self._files), "")
        try:
            self.document = _merged(found)
        except (AttributeError, TypeError, KeyError):
            raise InvalidInput(f"{self.title} is malformed") from None

    def save_changes(self) -> None:
        """An auth-provider renews its token in place, and `document` shares that part with the files' own."""
        import yaml

        for path, documents in self._files.items():
            if documents != self._as_read[path]:
                path.write_text(yaml.safe_dump_all(documents), encoding="utf-8")

    def _read_files(self, paths: str, problems: Problems) -> None:
        # A long word is more likely a kubeconfig in base64 than a path.
        if not re.search(r"[A-Za-z0-9+]{40}", paths):
            self.title = f"the kubeconfig {paths}"
        existing = list(filter(os.path.isfile, map(os.path.expanduser, paths.split(os.pathsep))))
        if not existing:
            raise InvalidInput(f"{self.title} does not exist; set kubeconfig or KUBECONFIG, or host and api_key")
        for path in existing:
            with problems.about(f"the kubeconfig {path}"):
                self._files[Path(path).absolute()] = documents_in_file(Path(path))


def _merged(found: Iterable[tuple[Path, Any]]) -> dict[str, Any]:
    """The first that gives a name, or the current context, wins."""
    entries: dict[str, dict[str, Any]] = {"context": {}, "cluster": {}, "user": {}}
    current = None
    for folder, document in (pair for pair in found if pair[1] is not None):
        current = current or document.get("current-context")
        for section, known in entries.items():
            for entry in document.get(f"{section}s") or ():
                known.setdefault(entry["name"], {**entry, section: _anchored(entry.get(section) or {}, folder)})
    return {"current-context": current, **{f"{section}s": list(known.values()) for section, known in entries.items()}}


def _anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A relative path starts at the file that has it."""
    fields = ("tokenFile", *(field for _, field in FILE_FIELDS.values()))
    anchored = {**settings, **{field: str(folder / settings[field]) for field in fields if settings.get(field)}}
    command = (settings.get("exec") or {}).get("command") or ""
    if os.sep in command:
        anchored["exec"] = {**settings["exec"], "command": os.path.join(folder, command)}
    return anchored
