"""Locks that need only write, list and delete: announce yourself, then look for a rival.

Of two rivals, at least the later one sees the other, and steps back. Ages come from the store's clock alone.
A check of the lock cannot stop a holder that freezes just after it, so the check yields a lease that the backend tests.
"""

from __future__ import annotations

import json
import os
import random
import re
import secrets
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .._oci.errors import StoreError
from .backend import Backend, Entry, Lease, StoreFull, read_whole, write_whole

LOCKS = "locks"
_LOCK_KEY = re.compile(rf"{LOCKS}/(shared|exclusive)-[0-9a-f]{{32}}\.json")

# The rest of a lock's life is for a request that the store has accepted to take effect.
_LEASED_SHARE = 0.75


class LockLost(StoreError):
    """Others may have treated the store as unlocked."""


@dataclass(frozen=True)
class LockTimes:
    """In seconds. All users of a store must agree on `life`, so it is part of the format."""

    life: float = 120
    renewal: float = 20
    longest_wait: float = 900
    poll: float = 1


class Lock:
    """A context manager. Exports take it shared; whatever deletes takes it exclusive."""

    def __init__(self, backend: Backend, mode: Literal["shared", "exclusive"], times: LockTimes) -> None:
        self._backend = backend
        self._exclusive = mode == "exclusive"
        self._times = times
        self._key = f"{LOCKS}/{mode}-{secrets.token_hex(16)}.json"
        self._holder = {"host": socket.gethostname(), "pid": os.getpid(), "pid_space": _pid_space()}
        self._lost = False
        self._guard = threading.Lock()
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        # The store's time at the last renewal.
        self.renewed_at = 0.0
        self._renewal_began = 0.0

    def __enter__(self) -> Lock:
        deadline = time.monotonic() + self._times.longest_wait
        try:
            while rival := self._announce():
                self._backend.delete([self._key])
                if time.monotonic() >= deadline:
                    raise StoreError(
                        f"{self._backend.location} is still in use ({rival.key}) after "
                        f"{self._times.longest_wait:.0f} s; run again when that work has ended"
                    )
                time.sleep(self._times.poll * random.uniform(0.5, 1.5))
            self._backend.grant(_holder_of(self._key))
        except BaseException:
            self._withdraw()
            raise
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        self._withdraw()

    def confirm(self) -> Lease:
        """Renews the lock, and raises unless it has been held without a gap. Call it before what cannot be undone."""
        with self._guard:
            if not self._lost and any(entry.key == self._key for entry in self._backend.list(LOCKS)):
                previous, began = self.renewed_at, self._renewal_began
                # A rival that shows now is about to step back, unless this lock had run out.
                self._announce()
                # A write that was held up half way bears the time of its start, so the stopwatch counts too.
                if max(self.renewed_at - previous, time.monotonic() - began) < self._times.life:
                    return Lease(_holder_of(self._key), self.renewed_at, self._times.life * _LEASED_SHARE)
            self._lost = True
            raise LockLost(f"the lock on {self._backend.location} expired while this run was held up; run it again")

    def has_rival(self) -> bool:
        """Whether taking this lock would mean waiting. Writes nothing."""
        now = self._backend.now()
        return any(self._conflicts(lock) and not self._is_dead(lock, now) for lock in self._listed().values())

    def _announce(self) -> Entry | None:
        """Writes this lock, clears dead ones away, and returns a live one that conflicts with it."""
        began = time.monotonic()
        try:
            write_whole(self._backend, self._key, json.dumps(self._holder).encode())
        except StoreFull:
            # An empty file needs no space, and a prune must be able to start.
            write_whole(self._backend, self._key, b"")
        locks = self._listed()
        if self._key not in locks:
            self._lost = True
            raise LockLost(f"a lock just written to {self._backend.location} is not listed there; run again")
        self.renewed_at, self._renewal_began = locks.pop(self._key).modified, began
        dead = [key for key, entry in locks.items() if self._is_dead(entry, self.renewed_at)]
        for key in dead:
            self._remove(key)
        return next((entry for key, entry in locks.items() if key not in dead and self._conflicts(entry)), None)

    def _listed(self) -> dict[str, Entry]:
        return {entry.key: entry for entry in self._backend.list(LOCKS) if _LOCK_KEY.fullmatch(entry.key)}

    def _conflicts(self, lock: Entry) -> bool:
        return self._exclusive or "/exclusive-" in lock.key

    def _remove(self, key: str) -> None:
        self._backend.revoke(_holder_of(key))
        self._backend.delete([key])

    def _is_dead(self, lock: Entry, now: float) -> bool:
        if now - lock.modified >= self._times.life:
            return True
        # A run that was killed on this very machine need not be waited for.
        try:
            holder = json.loads(read_whole(self._backend, lock.key) or b"")
            if holder["pid_space"] and holder["pid_space"] == self._holder["pid_space"]:
                os.kill(holder["pid"], 0)
        except ProcessLookupError:
            return True
        except (ValueError, KeyError, TypeError, PermissionError):
            pass
        return False

    def _keep_renewing(self) -> None:
        while not self._released.wait(self._times.renewal):
            # A missed renewal matters only if the lock runs out, which the next confirm reports.
            with suppress(StoreError):
                self.confirm()

    def _withdraw(self) -> None:
        # A lock that cannot be removed expires.
        with suppress(StoreError):
            self._remove(self._key)


def _holder_of(key: str) -> str:
    return key.removeprefix(f"{LOCKS}/").removesuffix(".json")


def _pid_space() -> str | None:
    """Equal for two processes only if a process id means the same to both."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return None
