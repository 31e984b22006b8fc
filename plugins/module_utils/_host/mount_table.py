"""What is mounted on this host."""

from __future__ import annotations

import re

from . import files


def mount_points() -> list[str]:
    """From the kernel's table, since a bind mount has its folder's device number."""
    rows = (line.split() for line in (files.read("/proc/self/mountinfo") or "").splitlines())
    return [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row[4]) for row in rows]
