"""Keeps verified snapshots of this host's etcd member from before upgrades."""

from __future__ import annotations

import glob
import os
import shutil
import time

from ..._base import paths
from ..._base.errors import Failure
from ..._base.formatting import FOR_NAMES, stamp
from ..._etcd import client as etcd
from ..._host import commands, state
from ..._host.files import Changes, Folder
from ..backup.snapshot import matches_checksum

FOLDER = f"{paths.STATE}/snapshots"
# A run within this time counts as a retry. It takes no new snapshot, which could hold what a failed new version wrote.
RETRY_SECONDS = 86400
_TIMEOUT_SECONDS = 900


def keep(label: str, most: int, changes: Changes, folder: str = FOLDER) -> str:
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


def is_whole(path: str) -> bool:
    with open(path, "rb") as snapshot:
        return matches_checksum(iter(lambda: snapshot.read(1 << 20), b""))


def _save(path: str) -> None:
    folder, member, links = os.path.dirname(path), etcd.local(), state.planned("etcd")["links"]
    etcdctl, etcdutl = (links[f"{paths.COMMANDS}/{name}"] for name in ("etcdctl", "etcdutl"))
    partial = f"{folder}/.partial"
    # A full disk would stop etcd itself.
    needed, free = 2 * int(member.status()["dbSize"]), shutil.disk_usage(folder).free
    if free < needed:
        raise Failure(f"{folder} has {free >> 20} MiB free, but a snapshot needs {needed >> 20}; make room")
    try:
        commands.run(etcdctl, *member.etcdctl_flags, "snapshot", "save", partial, timeout=_TIMEOUT_SECONDS)
        if not is_whole(partial):
            raise Failure("etcd's snapshot does not match its checksum, so nothing was upgraded")
        commands.run(etcdutl, "snapshot", "status", partial, timeout=_TIMEOUT_SECONDS)
        os.chmod(partial, 0o600)
        os.replace(partial, path)
    finally:
        for unfinished in glob.glob(f"{partial}*"):
            os.unlink(unfinished)
