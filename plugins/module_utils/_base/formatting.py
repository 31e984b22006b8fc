"""Moments as text, in UTC."""

from __future__ import annotations

import time
from collections.abc import Sequence

# As Kubernetes' API writes them.
RFC3339 = "%Y-%m-%dT%H:%M:%SZ"
FOR_NAMES = "%Y%m%dT%H%M%SZ"


def stamp(seconds: float | None = None, layout: str = RFC3339) -> str:
    """Of now, without `seconds` since the epoch."""
    return time.strftime(layout, time.gmtime(seconds))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
