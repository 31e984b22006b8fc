"""Reads the configs that are on a host. Hosts may have no YAML library, so the controller parses what is not JSON."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Container, Mapping
from typing import Any

from ..._base import yaml_stream
from ..._base.errors import Failure
from ..._host import files
from .config import KIND

EXTENSIONS = (".json", ".yaml", ".yml")
Entry = dict[str, Any]


class Unparsed(Exception):
    """Asks the controller to parse these texts."""

    def __init__(self, *texts: str) -> None:
        super().__init__()
        self.texts = texts


class Reader:
    def __init__(self, parsed: Mapping[str, Any]) -> None:
        self._parsed = parsed
        self.used: dict[str, Any] = {}

    def entries(self, path: str, but: Container[str] = ()) -> list[Entry]:
        """Of a file or a folder; none if it is absent."""
        names = sorted(os.listdir(path)) if os.path.isdir(path) else None
        paths = [path] if names is None else [f"{path}/{name}" for name in names if name.endswith(EXTENSIONS)]
        texts = {each: files.read(each) or "" for each in paths if each not in but and os.path.isfile(each)}
        documents = map(_first_document, texts.values())
        if unknown := [text for text in documents if _json(text) is None and digest(text) not in self._parsed]:
            raise Unparsed(*unknown)
        return [entry for each, text in texts.items() for entry in self.entries_in(text, each)]

    def entries_in(self, text: str, path: str) -> list[Entry]:
        text = _first_document(text)
        document = _json(text)
        if document is None:
            if digest(text) not in self._parsed:
                raise Unparsed(text)
            document = self.used[digest(text)] = self._parsed[digest(text)]
        entries = (document.get("providers") or []) if isinstance(document, dict) else None
        if not isinstance(entries, list) or document.get("kind") != KIND or not all(map(_is_entry, entries)):
            raise Failure(f"{path} is not a {KIND}, so its providers cannot be kept; mend or remove it")
        return entries


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def veiled(content: bytes, key: str) -> bytes:
    """Its own inverse, for a key that is used once. Ansible prints a module's raw output at -vvv."""
    return bytes(a ^ b for a, b in zip(content, hashlib.shake_256(key.encode()).digest(len(content))))


def _first_document(text: str) -> str:
    """The kubelet reads no further."""
    return next(iter(yaml_stream.split(text)), "")


def _json(text: str) -> Any:
    try:
        return json.loads(text) if text.strip() else {"kind": KIND}
    except ValueError:
        return None


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        return False
    env = entry.get("env") or []
    return isinstance(env, list) and all(isinstance(variable, dict) for variable in env)
