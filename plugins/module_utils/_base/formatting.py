"""Formats time stamps, in UTC, tables and sizes."""

from __future__ import annotations

import time
from collections.abc import Sequence

# Kubernetes' API writes times in this format.
RFC3339 = "%Y-%m-%dT%H:%M:%SZ"
FOR_NAMES = "%Y%m%dT%H%M%SZ"


def stamp(seconds: float | None = None, layout: str = RFC3339) -> str:
    """Formats `seconds` since the epoch, or the current time if it is None."""
    return time.strftime(layout, time.gmtime(seconds))


def elapsed(seconds: float) -> str:
    """Formats an age in the largest unit of which it has at least two."""
    units = (("days", 86400), ("h", 3600), ("min", 60))
    unit, size = next((pair for pair in units if seconds >= 2 * pair[1]), ("s", 1))
    return f"{int(seconds // size)} {unit}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def readable_size(size: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"
