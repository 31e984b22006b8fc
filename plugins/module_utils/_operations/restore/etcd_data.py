"""Replaces etcd's data on one host. Every host ends a step before any begins the next."""

from __future__ import annotations

import os
import pwd
import shutil
from dataclasses import dataclass, field, replace
from functools import partial

from ..._base.formatting import FOR_NAMES, stamp
from ..._host import commands, named_files, state, systemd
from ..._host.files import Changes, Folder, writing
from ..._host.named_files import SavedFile
from ..backup import cipher, snapshot, snapshot_file
from . import progress
from .progress import Progress

# Clients first. With a new process, none of them has a cache of the state that is given up.
_STOPPED = ("kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd")
_STAGED = "staged"


@dataclass(frozen=True)
class Order:
    progress: Progress
    # Empty on a host without etcd.
    data_dir: str = ""
    name: str = ""
    user: str = ""
    etcdutl: str = ""
    bump: int = 0
    snapshot_path: str = ""
    key: str = field(default="", repr=False)
    files: dict[str, SavedFile] = field(default_factory=dict, repr=False)


def stage(order: Order, changes: Changes) -> None:
    """Builds the member's data beside the present one, so that a full disk shows before anything is stopped."""
    changes.folder(Folder(order.data_dir, 0o700, order.user))
    changes.act("prepare etcd's data from the snapshot", partial(_build, order))


def stop(order: Order, changes: Changes) -> None:
    changes.act("note that a restore has begun", partial(progress.save, order.progress))
    for name in _STOPPED:
        _control("stop", name, changes)


def switch(order: Order, changes: Changes) -> None:
    if order.data_dir:
        member = f"{order.data_dir}/member"
        if os.path.exists(member):
            aside = f"{member}.replaced-{stamp(layout=FOR_NAMES)}"
            changes.act(f"move {member} to {aside}", partial(os.rename, member, aside))
        changes.act(f"put the restored data in {member}", partial(_publish, order.data_dir))
    changes.act("note the switch", partial(progress.save, replace(order.progress, phase=progress.SWITCHED)))


def put_files(order: Order, changes: Changes) -> None:
    for path, saved in order.files.items():
        named_files.put_back(path, saved, changes)


def start(order: Order, changes: Changes) -> None:
    """All at once: restarted in turn, each member would wait for the next."""
    _control("start", "etcd", changes)


def rejoin(order: Order, changes: Changes) -> None:
    """A kubelet registers only when it starts, and its Node may be younger than the backup. Pods run on."""
    _control("restart", "kubelet", changes)


def finish(order: Order, changes: Changes) -> None:
    changes.act("note that the restore is done", partial(progress.save, replace(order.progress, phase=progress.DONE)))


def _control(verb: str, name: str, changes: Changes) -> None:
    unit = f"{name}.service"
    if state.exists(name) and systemd.status(unit).installed:
        changes.act(f"{verb} {unit}", partial(systemd.control, verb, *([] if verb == "stop" else ["--no-block"]), unit))


def _build(order: Order) -> None:
    staged, opened = f"{order.data_dir}/{_STAGED}", f"{order.data_dir}/opened"
    members = order.progress.members
    shutil.rmtree(staged, ignore_errors=True)
    snapshot_file.sweep_beside(order.snapshot_path)
    with snapshot.scratch(opened):
        with writing(opened), open(order.snapshot_path, "rb") as sealed, open(f"{opened}/snapshot.db", "wb") as plain:
            plain.writelines(cipher.opened(bytes.fromhex(order.key), sealed))
        commands.run(
            *(order.etcdutl, "snapshot", "restore", plain.name, f"--data-dir={staged}", f"--name={order.name}"),
            f"--initial-advertise-peer-urls={members[order.name]}",
            f"--initial-cluster={','.join(f'{name}={url}' for name, url in sorted(members.items()))}",
            f"--initial-cluster-token={order.progress.attempt}",
            *(f"--bump-revision={order.bump}", "--mark-compacted"),
            timeout=snapshot.TIMEOUT_SECONDS,
        )
    owner = pwd.getpwnam(order.user)
    for folder, _, names in os.walk(staged):
        for path in (folder, *(f"{folder}/{name}" for name in names)):
            os.chown(path, owner.pw_uid, owner.pw_gid)
            _sync(path)


def _publish(data_dir: str) -> None:
    os.rename(f"{data_dir}/{_STAGED}/member", f"{data_dir}/member")
    shutil.rmtree(f"{data_dir}/{_STAGED}")
    _sync(data_dir)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
