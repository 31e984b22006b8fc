"""Reads values as people give them: YAML's own types, or the strings of AWX surveys, INI files and `-e`."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from .errors import InvalidInput
from .pem import tidied

MAX_DEPTH = 32

# These are the words that Ansible takes for an option of the type bool.
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LISTED_ITEM = r"""(?:'[^']*'|"[^"]*")(?=\s*(?:,|$))|[^\s,][^,\r\n]*"""
_DURATION_PART = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h|d)"


def is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def plain(value: object, depth: int = 0) -> Any:
    """Returns a copy made only of built-in types, because Ansible hands out subclasses."""
    if depth > MAX_DEPTH:
        raise InvalidInput(f"is nested deeper than {MAX_DEPTH} levels")
    if value is None or isinstance(value, bool):
        return value
    for scalar in (int, float):
        if isinstance(value, scalar):
            return scalar(value)
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item, depth + 1) for item in value]
    return "".join(str(value))


def verbatim(value: object) -> str:
    if isinstance(value, (bool, float)):
        raise InvalidInput(f"YAML read this as {value!r}, not as text; quote it")
    if not isinstance(value, (str, int)):
        raise InvalidInput(f"expected text, got {_type_name(value)}")
    if "\0" in str(value):
        raise InvalidInput("contains a NUL character")
    if re.search("[\ud800-\udfff]", str(value)):
        raise InvalidInput("is not valid Unicode")
    return str(value)


def text(value: object) -> str:
    return verbatim(value).strip()


def secret(value: object) -> str:
    """Like `verbatim`, with an error that does not repeat the value."""
    if not isinstance(value, str):
        raise InvalidInput("is not text; quote it")
    return verbatim(value)


def absolute_path(value: object) -> str:
    path = text(value)
    if not path.startswith("/") or "\n" in path:
        raise InvalidInput(f"{path!r} is not an absolute path")
    return path.rstrip("/") or "/"


def boolean(value: object) -> bool:
    found = as_boolean(value)
    if found is None:
        raise InvalidInput(f"{value!r} is neither true nor false")
    return found


def as_boolean(value: object) -> bool | None:
    """Like `boolean`, for a value that need not be one. Returns None if it is not."""
    return _BOOLEANS.get(str(value).strip().lower())


def integer(value: object, low: int = 0, high: int = 2**31 - 1) -> int:
    digits = str(value).strip()
    if not re.fullmatch(r"-?[0-9]{1,19}", digits) or not low <= int(digits) <= high:
        raise InvalidInput(f"{value!r} is not a whole number from {low} to {high}")
    return int(digits)


def duration(value: object) -> float:
    """Returns the seconds in a Go duration such as 1h30m. The unit `d` stands for 24 hours."""
    written = str(value).strip()
    if written != "0" and not re.fullmatch(f"(?:{_DURATION_PART})+", written):
        raise InvalidInput(f"{value!r} is not a duration such as 90s, 1h30m or 365d")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_DURATION_PART, written))


def items(value: object) -> list[Any]:
    """Reads a list or a single item, the JSON of either, or text separated by commas or lines."""
    value = decoded(value, "[", "{")
    if isinstance(value, str):
        # An INI inventory leaves [a, b] as text, and -e also ['a', 'b']. [fd00::1] is an address.
        if listed := re.fullmatch(r"\[(?![0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*\])([^\[\]{}]*)\]", value.strip()):
            return [item.strip().strip("'\"") for item in re.findall(_LISTED_ITEM, listed[1])]
        return [item.strip() for item in re.split(r"[,\r\n]", value) if item.strip()]
    return list(value) if isinstance(value, (list, tuple)) else [value]


def mapping(value: object) -> dict[str, Any]:
    value = decoded(value, "{")
    if not isinstance(value, Mapping):
        raise InvalidInput(f"expected a mapping, got {_type_name(value)}")
    return dict(plain(value))


def pairs(value: object) -> dict[str, Any]:
    """Reads a mapping, or items of the form `key=value`."""
    value = decoded(value, "{")
    if isinstance(value, Mapping):
        return mapping(value)
    split = [text(item).partition("=") for item in items(value)]
    for key, equals, _ in split:
        if not equals:
            raise InvalidInput(f"{key!r} is not of the form key=value")
    return {key.strip(): item.strip() for key, _, item in split}


def pem(value: object) -> str:
    cleaned = tidied(text(value))
    if not re.search(r"^-----BEGIN ([A-Z0-9 ]+)-----$.+^-----END \1-----$", cleaned, re.M | re.S):
        raise InvalidInput("is not PEM text (no BEGIN and END lines)")
    return cleaned


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Merges `over` into a copy of `base`. Mappings merge at every depth, and anything else is replaced."""
    result = dict(base)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result


def decoded(value: object, *openings: str) -> object:
    """Parses JSON text that starts with one of `openings`, and returns any other value unchanged."""
    if isinstance(value, str) and value.lstrip("\ufeff").lstrip().startswith(openings):
        try:
            return json.loads(value.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            pass
    return value


def _type_name(value: object) -> str:
    kinds = ((str, "text"), (Mapping, "a mapping"), ((list, tuple), "a list"))
    return next((name for kind, name in kinds if isinstance(value, kind)), repr(value))
