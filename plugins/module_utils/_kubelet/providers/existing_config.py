"""Reads the CredentialProviderConfigs that are on a host already."""

from __future__ import annotations

import os
from collections.abc import Container
from typing import Any

from ..._base.errors import Failure, InvalidInput
from ..._base.yaml_documents import each_document
from ..._host import files
from .config import KIND

EXTENSIONS = (".json", ".yaml", ".yml")

Entry = dict[str, Any]


def entries_at(path: str, skip: Container[str] = ()) -> list[Entry]:
    """Returns the providers in a file or folder, which may be absent. It skips the files in `skip`."""
    names = sorted(os.listdir(path)) if os.path.isdir(path) else None
    paths = [path] if names is None else [f"{path}/{name}" for name in names if name.endswith(EXTENSIONS)]
    wanted = (each for each in paths if each not in skip and os.path.isfile(each))
    return [entry for each in wanted for entry in entries_in(files.read(each) or "", each)]


def entries_in(text: str, path: str) -> list[Entry]:
    try:
        # The kubelet reads only the first document.
        document: Any = next(
            (found for found in each_document(text, numbers=False) if found is not None), {"kind": KIND}
        )
    except InvalidInput:
        document = {}
    entries = (document.get("providers") or []) if isinstance(document, dict) else None
    if not isinstance(entries, list) or document.get("kind") != KIND or not all(map(_is_entry, entries)):
        raise Failure(f"{path} is not a {KIND}, so its providers cannot be kept; fix or remove it")
    return entries


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        return False
    env = entry.get("env") or []
    return isinstance(env, list) and all(isinstance(variable, dict) for variable in env)
