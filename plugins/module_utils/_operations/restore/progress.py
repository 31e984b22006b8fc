"""The progress of a restore, as each etcd host and control plane stores it."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Optional

from ..._base import codec, paths
from ..._host import facts, files
from ..._host.files import File

FORMAT = 1
BEGUN, SWITCHED, DONE = "begun", "switched", "done"
# While UNFINISHED exists, preflight refuses every other operation.
UNFINISHED, FINISHED = paths.RESTORING, f"{paths.STATE}/restored.json"


@dataclass(frozen=True)
class Progress:
    # It is a backup's id, or the name of a member's snapshot.
    backup: str
    # It is also etcd's cluster token, so that members of different attempts never talk to each other.
    attempt: str
    # Each member's peer URL, by name.
    members: dict[str, str] = field(default_factory=dict)
    phase: str = BEGUN
    format: int = FORMAT


@dataclass(frozen=True)
class RestoreState:
    progress: Optional[Progress] = None
    has_data: bool = False
    # The seconds since the progress was saved.
    age: float = 0


def read_state(data_dir: str) -> RestoreState:
    for path in (UNFINISHED, FINISHED):
        if (text := files.read(path)) is not None:
            remedy = "rename it, and run the playbook restore again before any other"
            found = codec.load_stored(Progress, text, path, FORMAT, remedy)
            return RestoreState(found, facts.has_etcd_data(data_dir), time.time() - os.path.getmtime(path))
    return RestoreState(None, facts.has_etcd_data(data_dir))


def save(progress: Progress) -> None:
    files.store(File(FINISHED if progress.phase == DONE else UNFINISHED, codec.dumps(progress)))
    with suppress(FileNotFoundError):
        os.unlink(UNFINISHED if progress.phase == DONE else FINISHED)
