"""Writes TOML, which Python's standard library only reads."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from .errors import InvalidInput


def dumps(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> str:
    """Keeps the order of keys: containerd tries a registry's hosts in the order of their tables."""
    tables = {key: value for key, value in table.items() if isinstance(value, Mapping)}
    lines = "".join(f"{_key(key)} = {_value(value)}\n" for key, value in table.items() if key not in tables)
    header = f"\n[{'.'.join(map(_key, path))}]\n" if path and (lines or not tables) else ""
    return header + lines + "".join(dumps(value, (*path, key)) for key, value in tables.items())


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if value is None:
        raise InvalidInput("TOML has no null; leave the key out")
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
