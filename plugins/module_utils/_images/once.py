"""A cache in which threads that want the same key share one computation."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Once(Generic[Value]):
    def __init__(self) -> None:
        self._values: dict[Hashable, Value] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, make: Callable[[], Value], usable: Callable[[Value], bool] = lambda _: True) -> Value:
        """Failures are not kept: the next caller may have other credentials or another source."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values or not usable(self._values[key]):
                self._values[key] = make()
            return self._values[key]
