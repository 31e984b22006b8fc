"""Takes one checked snapshot of the host's etcd member, and deletes the oldest. A timer runs it as root."""

from __future__ import annotations

import os
import shutil
import signal
import stat
import sys
from contextlib import suppress
from dataclasses import dataclass

from .._base import codec, paths, pem
from .._base.errors import Failure
from .._base.timeouts import TimedOut
from .._etcd import client, snapshot, snapshot_folder, snapshot_retention
from .._etcd.snapshot_folder import Record
from .._host import files
from .._host.files import File
from .._host.waiting import wait_until

NAME, JOB = "boatyard-snapshots", "boatyard-etcd-snapshot"
CONFIG = f"{paths.KUBERNETES}/etcd-snapshots.json"
# This file has the cause if the last job failed. It is in memory, because the cause may be a full disk.
FAILURE = f"/run/{JOB}.failure"
# The job waits this long for its member, since after a power cut the timer fires before the other hosts are up.
WAIT_SECONDS = 1800
JOB_SECONDS = 2 * WAIT_SECONDS
_AUTHORITIES = ("ca", "etcd/ca")


@dataclass(frozen=True)
class Config:
    member: str
    folder: str
    keep: int
    reserve_percent: int
    # Each snapshot's record gets these settings.
    settings: dict[str, str]
    # The playbook status tells from these two when a snapshot is due.
    schedule: str
    delay_seconds: int


def read_config(path: str) -> Config:
    try:
        return codec.loads(Config, files.read(path) or "")
    except (ValueError, TypeError, AttributeError) as error:
        raise Failure(f"{path} is missing or damaged; boatyard.kube.bootstrap writes it again") from error


def prepare_folder(folder: str) -> None:
    """A folder that exists keeps its owner and mode, since it may hold other things."""
    files.make_folders(os.path.dirname(folder))
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.stat(folder).st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise Failure(f"etcd_snapshot_dir: other users can write to {folder}, and could put a snapshot there")
    if not os.access(folder, os.W_OK):
        raise Failure(f"etcd_snapshot_dir: {folder} is read-only, as /etc and /usr are for this job")


def take(config: Config) -> str:
    """Returns the new snapshot's name."""
    snapshot_folder.clear_unfinished(config.folder, config.member)
    _await_member()
    try:
        return _add_snapshot(config)
    except Failure as failure:
        # A restart of etcd breaks a snapshot off.
        print(f"trying once more: {failure}")
    _await_member()
    return _add_snapshot(config)


def _await_member() -> None:
    with suppress(TimedOut):
        wait_until(_obstacles, WAIT_SECONDS)
        return
    if obstacles := _obstacles():
        raise Failure(obstacles[0])


def _obstacles() -> list[str]:
    """Returns why a snapshot now could hold an old state, or push out one that is needed."""
    if os.path.exists(paths.RESTORING):
        return ["a restore is unfinished"]
    member = client.local()
    try:
        if member.status().get("isLearner"):
            return ["the etcd member has not finished joining"]
    except client.EtcdError as error:
        return [client.credential_fault() or str(error)]
    return [] if member.is_healthy() else ["the etcd member is not part of a quorum"]


def _add_snapshot(config: Config) -> str:
    folder, status = config.folder, client.local().status()
    short_of_room = _make_room(config, int(status["dbSize"]))
    name = snapshot_folder.new_name(config.member)
    partial = snapshot_folder.partial(folder, name)
    bundles = {authority: pem.fingerprints(files.read(paths.certificate(authority))) for authority in _AUTHORITIES}
    authorities = {authority: found for authority, found in bundles.items() if found}
    with snapshot.taken(partial) as revision:
        size = os.path.getsize(partial)
        record = Record(size, revision, status["version"], config.settings, authorities, short_of_room)
        snapshot_folder.add(folder, name, record)
    # The new one stays even if the clock has gone back.
    earlier = [item for item in snapshot_folder.listed(folder, config.member) if item.name != name]
    for old in snapshot_retention.surplus(earlier, config.keep):
        snapshot_folder.delete(folder, old)
    return name


def _make_room(config: Config, size: int) -> bool:
    """Returns whether fewer snapshots are kept for it."""
    folder, disk = config.folder, shutil.disk_usage(config.folder)
    earlier = snapshot_folder.listed(folder, config.member)
    paths_by_name = {item.name: snapshot_folder.database(folder, item.name) for item in earlier}
    sizes = {name: os.path.getsize(path) for name, path in paths_by_name.items()}
    reserve = snapshot_retention.reserve(disk.total, config.reserve_percent, size)
    going = snapshot_retention.for_room(
        earlier, sizes, size + reserve - disk.free, lambda name: snapshot.is_whole(paths_by_name[name])
    )
    if going is None:
        raise Failure(
            f"{folder} has {disk.free >> 20} MiB free, but a snapshot takes {(size >> 20) + 1} and must leave "
            f"{reserve >> 20}; make room, or change etcd_snapshot_dir or etcd_snapshot_reserve_percent"
        )
    for name in going:
        print(f"deleting {name} to make room")
        snapshot_folder.delete(folder, name)
    return bool(going) and len(earlier) - len(going) + 1 < config.keep


def main(config_path: str, mode: str = "") -> None:
    # A job that is stopped removes its partial file, and has not failed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    is_job = mode != "--check"
    try:
        config = read_config(config_path)
        prepare_folder(config.folder)
        if is_job:
            print(f"took the snapshot {take(config)}")
            with suppress(FileNotFoundError):
                os.unlink(FAILURE)
    except (Failure, OSError) as error:
        if is_job:
            files.store(File(FAILURE, str(error), 0o600))
        sys.exit(str(error))
