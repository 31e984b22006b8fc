"""Asks and instructs systemd."""

from __future__ import annotations

import time
from dataclasses import dataclass

from . import commands

KUBELET = "kubelet.service"
_PROPERTIES = "LoadState,ActiveState,SubState,InvocationID,FragmentPath,ActiveEnterTimestampMonotonic"


@dataclass(frozen=True)
class Status:
    installed: bool
    running: bool
    # This id differs for every start, including those that systemd makes after a crash.
    invocation: str
    path: str
    # The unit is running, or systemd keeps trying to start it.
    meant_to_run: bool = False
    # This counts the seconds since the unit's last start.
    age: float = 0


def statuses(*units: str) -> list[Status]:
    found = []
    for block in commands.run("systemctl", "show", f"--property={_PROPERTIES}", *units).strip().split("\n\n"):
        shown = dict(line.split("=", 1) for line in block.splitlines())
        started = int(shown["ActiveEnterTimestampMonotonic"]) / 1e6
        found.append(
            Status(
                installed=shown["LoadState"] == "loaded",
                running=shown["ActiveState"] == "active" and shown["SubState"] != "auto-restart",
                invocation=shown["InvocationID"],
                path=shown["FragmentPath"],
                meant_to_run=shown["ActiveState"] in ("active", "activating", "reloading"),
                age=time.monotonic() - started if started else 0,
            )
        )
    return found


def status(unit: str) -> Status:
    return statuses(unit)[0]


def result(unit: str) -> str:
    """Returns how the unit's last run ended, such as success or exit-code."""
    return commands.run("systemctl", "show", "--property=Result", "--value", unit).strip()


def control(*arguments: str) -> None:
    commands.run("systemctl", *arguments, timeout=300)


def log(unit: str, since: float) -> str:
    commands.attempt("journalctl", "--sync")
    return commands.attempt("journalctl", "--no-pager", "-q", "-o", "cat", "-u", unit, f"--since=@{since:.6f}").stdout
