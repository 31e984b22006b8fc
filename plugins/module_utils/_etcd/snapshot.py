"""Takes a snapshot of this host's member, and checks it."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .._base import paths
from .._base.errors import Failure
from .._host import commands, state
from . import client

# The playbook upgrade keeps its snapshots here, and deletes any others.
UPGRADE_FOLDER = f"{paths.STATE}/snapshots"
_TIMEOUT_SECONDS = 900
_CHECKSUM_SIZE = 32


@contextmanager
def taken(partial: str) -> Iterator[int]:
    """Puts a checked snapshot at that path, and yields its revision. The block must rename the file to keep it."""
    # These are the programs of the release that runs, whichever that is by now.
    links = state.planned("etcd")["links"]
    etcdctl, etcdutl = (links[f"{paths.COMMANDS}/{name}"] for name in ("etcdctl", "etcdutl"))
    try:
        commands.run(etcdctl, *client.local().etcdctl_flags, "snapshot", "save", partial, timeout=_TIMEOUT_SECONDS)
        if not is_whole(partial):
            raise Failure("etcd's snapshot does not match its checksum")
        status = commands.run(etcdutl, "snapshot", "status", "-w", "json", partial, timeout=_TIMEOUT_SECONDS)
        os.chmod(partial, 0o600)
        yield int(json.loads(status)["revision"])
    finally:
        for unfinished in glob.glob(f"{glob.escape(partial)}*"):
            os.unlink(unfinished)


def require_room(folder: str, member: client.Etcd) -> None:
    """Wants room for twice the member's database, because a full disk would stop etcd itself."""
    needed, free = 2 * int(member.status()["dbSize"]), shutil.disk_usage(folder).free
    if free < needed:
        raise Failure(f"{folder} has {free >> 20} MiB free, but a snapshot needs {needed >> 20}; make room")


def is_whole(path: str) -> bool:
    with open(path, "rb") as snapshot:
        return matches_checksum(iter(lambda: snapshot.read(1 << 20), b""))


def matches_checksum(chunks: Iterable[bytes]) -> bool:
    """Returns whether a snapshot ends with the SHA-256 of all its other bytes, which etcd appends."""
    hasher, tail = hashlib.sha256(), b""
    for chunk in chunks:
        tail += chunk
        hasher.update(tail[:-_CHECKSUM_SIZE])
        tail = tail[-_CHECKSUM_SIZE:]
    return hasher.digest() == tail
