"""The types of Kubernetes' configuration fields. A reader returns the value in the form that Go decodes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems, suggestion
from .._base.versions import Version
from .versions import tables

Reader = Callable[[Any, Version], Any]

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_LONGEST_DURATION = 2**63 / 1e9


def simple(read: Callable[[Any], Any]) -> Reader:
    return lambda value, _: read(value)


def integer(low: int = 0, high: int = 2**31 - 1) -> Reader:
    return lambda value, _: values.integer(int(value) if _is_whole(value) else value, low, high)


def word(value: object) -> str:
    """Returns the value as text, even if YAML read it as a number or a boolean."""
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return str(value).lower() if isinstance(value, bool) else values.text(value)


def duration(value: object) -> str:
    written, seconds = str(value).strip(), values.duration(value)
    if seconds >= _LONGEST_DURATION:
        raise InvalidInput(f"{value!r} is too long a duration")
    if "d" in written:
        # Go has no unit for days.
        return f"{round(seconds) // 3600}h" if seconds % 3600 == 0 else f"{seconds:f}".rstrip("0").rstrip(".") + "s"
    return "0s" if written == "0" else written


def quantity(value: object) -> str:
    if not re.fullmatch(rf"\+?{_NUMBER}(?:[KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?", word(value)):
        raise InvalidInput(f"{value!r} is not a quantity such as 500m, 100Mi or 2G")
    return word(value)


def percentage(value: object) -> str:
    if not re.fullmatch(f"{_NUMBER}%", word(value)) or float(word(value)[:-1]) > 100:
        raise InvalidInput(f"{value!r} is not a percentage from 0% to 100%")
    return word(value)


def fraction(value: object) -> float:
    if not re.fullmatch(_NUMBER, word(value)) or not 0 < float(word(value)) <= 1:
        raise InvalidInput(f"{value!r} is not a number above 0 and up to 1")
    return float(word(value))


def choice(*choices: str) -> Reader:
    """Accepts any text for a release newer than the tables, which may have more choices."""

    def read(value: object, version: Version) -> str:
        written = values.text(value)
        if written not in choices and tables.covers(version):
            listed = ", ".join(name for name in choices if name)
            raise InvalidInput(f"{written!r} is not one of {listed}{suggestion(written, filter(None, choices))}")
        return written

    return read


def since(minor: int, reader: Reader) -> Reader:
    def read(value: object, version: Version) -> Any:
        if version.series < (1, minor):
            raise InvalidInput(f"is not in Kubernetes 1.{version.minor}; it needs 1.{minor}")
        return reader(value, version)

    return read


def list_of(reader: Reader) -> Reader:
    def read(value: object, version: Version) -> list[Any]:
        if not isinstance(value, list):
            raise InvalidInput("expected a list")
        problems, result = Problems(), []
        for position, item in enumerate(value, 1):
            with problems.about(f"item {position}"):
                result.append(reader(item, version))
        problems.raise_if_any()
        return result

    return read


def map_of(reader: Reader, key_reader: Reader = simple(values.text)) -> Reader:  # noqa: B008
    def read(value: object, version: Version) -> dict[str, Any]:
        problems, result = Problems(), {}
        for key, item in sorted(values.mapping(value).items()):
            with problems.about():
                name = key_reader(key, version)
                with problems.about(key):
                    result[name] = reader(item, version)
        problems.raise_if_any()
        return result

    return read


def struct(fields: Mapping[str, Reader], *required: str) -> Reader:
    def read(value: object, version: Version) -> dict[str, Any]:
        problems = Problems()
        given = values.mapping(value)
        result = read_fields(fields, given, version, problems)
        for key in required:
            if given.get(key) is None:
                problems.add(f"{key} is required")
        problems.raise_if_any()
        return result

    return read


def read_fields(
    fields: Mapping[str, Reader], given: Mapping[str, Any], version: Version, problems: Problems
) -> dict[str, Any]:
    """Returns the fields that are valid and not null. Unknown ones pass for a release newer than the tables."""
    result = {}
    for key, value in sorted(given.items()):
        if key not in fields and tables.covers(version):
            problems.add(f"unknown key {key!r}{suggestion(key, fields)}")
        elif value is not None:
            with problems.about(key):
                result[key] = fields[key](value, version) if key in fields else _sorted(value)
    return result


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()


def _sorted(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _sorted(item) for key, item in sorted(value.items())}
    return [_sorted(item) for item in value] if isinstance(value, list) else value
