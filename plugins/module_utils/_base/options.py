"""Declares options as dataclass fields: one place for the type, the default and the documentation of each."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from . import addresses, values
from .errors import InvalidInput, Problems, suggestion

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Kind(Generic[T]):
    read: Callable[[Any], T]
    # This describes the same type as an entry of an Ansible argument spec.
    spec: Mapping[str, Any] = dataclasses.field(default_factory=lambda: {"type": "str"})


def option(kind: Kind[T], default: Any, description: str) -> T:
    """Declares a field. The default is written as a user would write it, and None leaves the field None."""
    value = None if default is None else default if default == "" else kind.read(default)
    metadata = {"kind": kind, "default": default, "description": description}
    return dataclasses.field(default_factory=lambda: copy.copy(value), metadata=metadata)  # type: ignore[return-value]


def read_options(cls: type[T], given: Mapping[str, Any], problems: Problems, prefix: str = "") -> T:
    """Returns an instance of `cls`. A bad value is recorded and replaced by its default, so that checks go on."""
    read = {}
    for field in fields_of(cls):
        value = given.get(prefix + field.name)
        if not values.is_unset(value):
            with problems.about(prefix + field.name):
                read[field.name] = field.metadata["kind"].read(values.plain(value))
    # An empty list counts as unset, like an empty string.
    return cls(**{name: value for name, value in read.items() if value != []})


def fields_of(cls: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(cls)


def argument_spec(cls: type, prefix: str = "") -> dict[str, Any]:
    spec = {}
    for field in fields_of(cls):
        entry = {"description": field.metadata["description"], **copy.deepcopy(field.metadata["kind"].spec)}
        if field.metadata["default"] not in (None, "", [], {}):
            entry["default"] = copy.deepcopy(field.metadata["default"])
        spec[prefix + field.name] = entry
    return spec


def list_of(kind: Kind[T]) -> Kind[list[T]]:
    def read(value: object) -> list[T]:
        problems, result = Problems(), []
        for item in values.items(value):
            with problems.about():
                result.append(kind.read(item))
        problems.raise_if_any()
        return result

    return Kind(read, {**kind.spec, "type": "list", "elements": kind.spec["type"]})


def map_of(kind: Kind[T], split: Callable[[object], dict[str, Any]] = values.pairs) -> Kind[dict[str, T]]:
    def read(value: object) -> dict[str, T]:
        problems, result = Problems(), {}
        for key, item in split(value).items():
            with problems.about(key):
                result[key] = kind.read(item)
        problems.raise_if_any()
        return result

    return Kind(read, {"type": "raw"})


def record(cls: type[T], *required: str) -> Kind[T]:
    def read(value: object) -> T:
        problems, given = Problems(), values.mapping(value)
        known = [field.name for field in fields_of(cls)]
        for key in given:
            if key not in known:
                problems.add(f"unknown key {key!r}{suggestion(key, known)}")
        for key in required:
            if values.is_unset(given.get(key)):
                problems.add(f"{key} is required")
        result = read_options(cls, given, problems)
        problems.raise_if_any()
        return result

    spec = argument_spec(cls)
    for key in required:
        spec[key]["required"] = True
    return Kind(read, {"type": "dict", "options": spec})


def one_of(*choices: str) -> Kind[str]:
    def read(value: object) -> str:
        for choice in choices:
            if choice.lower() == values.text(value).lower():
                return choice
        raise InvalidInput(f"{value!r} is not one of {', '.join(choices)}")

    return Kind(read, {"type": "str", "choices": list(choices)})


def number(low: int = 0, high: int = 2**31 - 1) -> Kind[int]:
    return Kind(lambda value: values.integer(value, low, high), {"type": "int"})


TEXT = Kind(values.text)
VERBATIM = Kind(values.verbatim)
PATH = Kind(values.absolute_path)
BOOLEAN = Kind(values.boolean, {"type": "bool"})
MAPPING = Kind(values.mapping, {"type": "dict"})
DURATION = Kind(values.duration)
PORT = number(1, 65535)
ADDRESS = Kind(addresses.address)
URL = Kind(addresses.url)
TEXTS = list_of(TEXT)
GATES = map_of(BOOLEAN)
