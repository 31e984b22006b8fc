"""How far a host has got in its turn. It is kept on the host, until the run ends."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass

from ..._base import codec, paths
from ..._host import files
from ..._host.files import File

FORMAT = 1
# Each stage is written before its work begins.
DRAINING, REBOOTING, UNCORDONING, DONE = "draining", "rebooting", "uncordoning", "done"


@dataclass(frozen=True)
class Progress:
    format: int
    stage: str
    # The host had this boot id before the reboot.
    boot_id: str
    # This is when the stage began, in seconds since the epoch.
    time: float


def boot_id() -> str:
    """Returns the id of this machine's present boot, or "" where there is none, as on a controller with macOS."""
    return (files.read("/proc/sys/kernel/random/boot_id") or "").strip()


def load() -> Progress | None:
    text = files.read(_path())
    return None if text is None else codec.load_stored(Progress, text, _path(), FORMAT, "delete it, and run again")


def save(stage: str) -> None:
    known = load()
    before = known.boot_id if known and stage in (UNCORDONING, DONE) else boot_id()
    files.store(File(_path(), codec.dumps(Progress(FORMAT, stage, before, time.time())), 0o600))


def forget() -> None:
    with suppress(FileNotFoundError):
        os.unlink(_path())


def _path() -> str:
    return f"{paths.STATE}/reboot.json"
