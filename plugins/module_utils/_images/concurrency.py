"""The limits on parallel work in an export or a restore, and a cache that its threads share."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from .._base.errors import InvalidInput

MAX_CONCURRENT_JOBS = 100
_TRANSFERS_PER_JOB = 3
_MAX_TRANSFERS = 100

Value = TypeVar("Value")


def check_jobs(jobs: int | None) -> None:
    if not 1 <= (jobs or 0) <= MAX_CONCURRENT_JOBS:
        raise InvalidInput(f"max_concurrent_jobs: {jobs} is not between 1 and {MAX_CONCURRENT_JOBS}")


def transfers_for(jobs: int) -> int:
    return min(jobs * _TRANSFERS_PER_JOB, _MAX_TRANSFERS)


class Once(Generic[Value]):
    def __init__(self) -> None:
        self._values: dict[Hashable, Value] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, make: Callable[[], Value], usable: Callable[[Value], bool] = lambda _: True) -> Value:
        """Makes each key's value once. A failure is not cached, as the next caller may have another login or source."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values or not usable(self._values[key]):
                self._values[key] = make()
            return self._values[key]
