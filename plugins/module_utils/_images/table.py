"""The layout of the tables with which an export and a restore end."""

from __future__ import annotations

from collections.abc import Sequence

SHORT_DIGEST = len("sha256:") + 12


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
