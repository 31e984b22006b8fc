"""Asks systemd about the calendar expression of a timer."""

from __future__ import annotations

import calendar
import re
import time

from .._base.errors import Failure
from . import commands

# Where local time is not UTC, a second line repeats the moment in UTC.
_ELAPSE = re.compile(r"^ *(?:Next elapse|\(in UTC\)): \w+ (\S+ \S+)", re.M)


def next_after(schedule: str, seconds: float) -> float | None:
    """Returns the schedule's first moment after that one, or None if it has none. Both count from the epoch."""
    answer = commands.run("systemd-analyze", "calendar", f"--base-time=@{seconds:.0f}", "--", schedule)
    moments = _ELAPSE.findall(answer)
    return calendar.timegm(time.strptime(moments[-1], "%Y-%m-%d %H:%M:%S")) if moments else None


def fault(schedule: str) -> str:
    """Returns why a timer with this schedule would not fire, or ""."""
    try:
        return "" if next_after(schedule, time.time()) else f"{schedule!r} has no moment in the future"
    except Failure as failure:
        return str(failure).splitlines()[0].rpartition(" failed: ")[2]
