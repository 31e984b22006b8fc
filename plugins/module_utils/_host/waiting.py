"""Polls until a condition holds."""

from __future__ import annotations

import time
from collections.abc import Callable

from .._base import timeouts
from .files import Changes


def wait_until(unmet: Callable[[], list[str]], timeout: float) -> None:
    """Polls until `unmet` returns no reason. After the timeout it fails with the last reasons."""
    started, limit = time.monotonic(), timeouts.stretched(timeout)
    while reasons := unmet():
        elapsed = time.monotonic() - started
        if elapsed > limit:
            raise timeouts.TimedOut(f"{timeouts.ran_out(limit)}: " + "; ".join(reasons))
        time.sleep(0.1 + elapsed / 30)


def wait_unless_checking(unmet: Callable[[], list[str]], timeout: float, changes: Changes) -> None:
    if changes.check_mode:
        changes.unfinished |= bool(unmet())
    else:
        wait_until(unmet, timeout)
