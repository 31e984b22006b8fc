"""Reads objects as Go's JSON decoder does: keys match in any case, and null counts as absent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._base import values
from .._base.errors import Problems, suggestion


def fields(value: object, known: Iterable[str], problems: Problems) -> dict[str, Any]:
    """Returns the fields that are set, with each key spelled as in `known`. Keys in snake case match too."""
    spelling, found = {name.lower(): name for name in known}, {}
    for key, item in ({} if values.is_unset(value) else values.mapping(value)).items():
        name = spelling.get(key.lower().replace("_", ""))
        if name is None:
            problems.add(f"unknown key {key!r}{suggestion(key, spelling.values())}")
        elif not values.is_unset(item):
            found[name] = item
    return found
