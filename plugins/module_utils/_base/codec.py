"""Carries dataclasses as JSON: from the controller to a host, and into a host's state files."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import re
import typing
from typing import Any, TypeVar

from .errors import Failure

T = TypeVar("T")


def dumps(value: Any) -> str:
    return json.dumps(value, default=_fields, sort_keys=True)


def digest(value: Any) -> str:
    return hashlib.sha256(dumps(value).encode()).hexdigest()


def loads(cls: type[T], text: str) -> T:
    return build(cls, json.loads(text))


def load_stored(cls: type[T], text: str, path: str, newest_format: int, remedy: str) -> T:
    """Parses a state file. `remedy` tells the user what to do if it is damaged."""
    try:
        data = json.loads(text)
        if data["format"] > newest_format:
            raise Failure(f"{path} has format {data['format']}, from a newer release; upgrade boatyard.kube")
        return build(cls, data)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Failure(f"{path} is damaged; {remedy}") from error


def build(cls: type[T], data: Any) -> T:
    built: T = _build(cls, data)
    return built


def document(value: Any, compact: bool = False) -> str:
    """Renders a configuration file as JSON, which is valid YAML that no value can break out of."""
    # YAML has no surrogate pairs, which rules out ensure_ascii, and it refuses or folds these characters.
    layout: dict[str, Any] = {"separators": (",", ":")} if compact else {"indent": 2}
    text = json.dumps(value, sort_keys=True, ensure_ascii=False, **layout)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def _build(hint: Any, data: Any) -> Any:
    if data is None or hint is str:
        return data
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Union:
        return _build(arguments[0], data)
    if origin is list:
        return [_build(arguments[0], item) for item in data]
    if origin is dict:
        return {key: _build(arguments[1], item) for key, item in data.items()}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        known = _fields_by_key(hint)
        return hint(**{known[key][0]: _build(known[key][1], item) for key, item in data.items() if key in known})
    return data


@functools.cache
def _fields_by_key(cls: Any) -> dict[str, tuple[str, Any]]:
    """Returns the name and the type of each field."""
    hints = typing.get_type_hints(cls)
    return {_key(field): (field.name, hints[field.name]) for field in dataclasses.fields(cls)}


def _fields(instance: Any) -> dict[str, Any]:
    return {_key(field): getattr(instance, field.name) for field in dataclasses.fields(instance)}


def _key(field: dataclasses.Field[Any]) -> str:
    """A field that was renamed after a release keeps its key in JSON with `metadata={"key": ...}`."""
    return str(field.metadata.get("key", field.name))
