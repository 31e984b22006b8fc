"""Keeps verified snapshots of this host's etcd member from before upgrades."""

from __future__ import annotations

import glob
import os
import time

from ..._base import paths
from ..._base.formatting import FOR_NAMES, stamp
from ..._etcd import client as etcd
from ..._etcd import snapshot
from ..._host.files import Changes, Folder

# A run within this time counts as a retry. It takes no new snapshot, which could hold what a failed new version wrote.
RETRY_SECONDS = 86400


def keep(label: str, most: int, changes: Changes, folder: str = snapshot.UPGRADE_FOLDER) -> str:
    """Returns the path of a snapshot with this label, and takes one unless a recent one exists."""
    with changes.locking(paths.STATE):
        taken = sorted(glob.glob(f"{folder}/*.db"))
        path = recent(taken, label, time.time())
        if not path:
            path = f"{folder}/{stamp(layout=FOR_NAMES)}-{label}.db"
            changes.folder(Folder(folder, 0o700))
            changes.act(f"save a snapshot of etcd as {path}", lambda: _save(path))
        for old in [other for other in taken if other != path][: -(most - 1)]:
            changes.remove(old)
    return path


def recent(taken: list[str], label: str, now: float) -> str:
    labelled = (path for path in taken if path.endswith(f"Z-{label}.db"))
    return next((path for path in labelled if os.path.basename(path) > stamp(now - RETRY_SECONDS, FOR_NAMES)), "")


def _save(path: str) -> None:
    folder = os.path.dirname(path)
    partial = f"{folder}/.partial"
    snapshot.require_room(folder, etcd.local())
    with snapshot.taken(partial):
        os.replace(partial, path)
