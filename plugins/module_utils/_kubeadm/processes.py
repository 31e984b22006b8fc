"""Finds running programs, and tells whether they started before their files were written."""

from __future__ import annotations

import glob
import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from .._host import commands, files


@dataclass(frozen=True)
class Process:
    pid: int
    # The start time in clock ticks since boot. It tells this process from a later one with the same id.
    ticks: int

    def is_older_than(self, paths: Iterable[str]) -> bool:
        now = time.time()
        started = now - time.clock_gettime(time.CLOCK_BOOTTIME) + self.ticks / os.sysconf("SC_CLK_TCK")
        # A file dated in the future is ignored, as it would still be newer after every restart.
        return any(started < os.stat(path).st_mtime <= now for path in paths if os.path.exists(path))

    def is_alive(self) -> bool:
        return of_id(self.pid) == self

    def send(self, number: signal.Signals) -> None:
        if self.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def of_id(pid: int) -> Process | None:
    fields = (files.read(f"/proc/{pid}/stat") or "").rpartition(")")[2].split()
    return Process(pid, int(fields[19])) if fields and fields[0] != "Z" else None


def of_unit(unit: str) -> Process | None:
    return of_id(int(commands.run("systemctl", "show", "--property=MainPID", "--value", unit)))


def of_static_pod(program: str, argument: str) -> Process | None:
    """Finds the pod on the host's network that has `argument`, since a workload may run the same program."""
    for folder in glob.glob("/proc/[0-9]*"):
        with suppress(OSError):
            argv = (files.read(f"{folder}/cmdline") or "").split("\0")
            if (
                os.path.basename(argv[0]) == program
                and argument in argv
                and "kubepods" in (files.read(f"{folder}/cgroup") or "")
                and os.readlink(f"{folder}/ns/net") == os.readlink("/proc/self/ns/net")
            ):
                return of_id(int(os.path.basename(folder)))
    return None
