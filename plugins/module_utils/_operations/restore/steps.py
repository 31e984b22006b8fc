"""The steps of a restore on one host. All hosts finish a step before any begins the next."""

from __future__ import annotations

import os
import pwd
import shutil
from dataclasses import dataclass, field, replace
from functools import partial

from ..._base.formatting import FOR_NAMES, stamp
from ..._host import commands, files, named_files, state, systemd
from ..._host.files import Changes, Folder, writing
from ..._host.named_files import SavedFile
from ..backup import cipher, snapshot, snapshot_file
from . import progress
from .progress import Progress

# Clients stop before their servers. All are restarted, so that none keeps a cache of the replaced state.
_STOPPED = ("kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd")
_STAGED = "staged"


@dataclass(frozen=True)
class StepRequest:
    progress: Progress
    # It is empty on a host without etcd.
    data_dir: str = ""
    name: str = ""
    user: str = ""
    etcdutl: str = ""
    bump: int = 0
    snapshot_path: str = ""
    key: str = field(default="", repr=False)
    files: dict[str, SavedFile] = field(default_factory=dict, repr=False)


def stage(request: StepRequest, changes: Changes) -> None:
    """Builds the member's data beside the present one, so that a full disk shows before anything is stopped."""
    changes.folder(Folder(request.data_dir, 0o700, request.user))
    changes.act("prepare etcd's data from the snapshot", partial(_build, request))


def stop(request: StepRequest, changes: Changes) -> None:
    changes.act("note that a restore has begun", partial(progress.save, request.progress))
    for name in _STOPPED:
        _control("stop", name, changes)


def switch(request: StepRequest, changes: Changes) -> None:
    if request.data_dir:
        member = f"{request.data_dir}/member"
        if os.path.exists(member):
            aside = f"{member}.replaced-{stamp(layout=FOR_NAMES)}"
            changes.act(f"move {member} to {aside}", partial(os.rename, member, aside))
        changes.act(f"put the restored data in {member}", partial(_move_into_place, request.data_dir))
    changes.act("note the switch", partial(progress.save, replace(request.progress, phase=progress.SWITCHED)))


def put_files(request: StepRequest, changes: Changes) -> None:
    for path, saved in request.files.items():
        named_files.put_back(path, saved, changes)


def start(request: StepRequest, changes: Changes) -> None:
    """Starts all members at once, because in a rolling restart each member would wait for the next."""
    _control("start", "etcd", changes)


def rejoin(request: StepRequest, changes: Changes) -> None:
    """Restarts the kubelet, which registers only at its start: the backup may lack its Node. Pods keep running."""
    _control("restart", "kubelet", changes)


def finish(request: StepRequest, changes: Changes) -> None:
    changes.act("note that the restore is done", partial(progress.save, replace(request.progress, phase=progress.DONE)))


def _control(verb: str, name: str, changes: Changes) -> None:
    unit = f"{name}.service"
    if state.exists(name) and systemd.status(unit).installed:
        changes.act(f"{verb} {unit}", partial(systemd.control, verb, *([] if verb == "stop" else ["--no-block"]), unit))


def _build(request: StepRequest) -> None:
    staged, decrypted = f"{request.data_dir}/{_STAGED}", f"{request.data_dir}/opened"
    members = request.progress.members
    shutil.rmtree(staged, ignore_errors=True)
    snapshot_file.remove_abandoned(request.snapshot_path)
    with snapshot.scratch(decrypted):
        database = f"{decrypted}/snapshot.db"
        with writing(decrypted), open(request.snapshot_path, "rb") as encrypted, open(database, "wb") as plain:
            plain.writelines(cipher.decrypt(bytes.fromhex(request.key), encrypted))
        commands.run(
            *(request.etcdutl, "snapshot", "restore", database, f"--data-dir={staged}", f"--name={request.name}"),
            f"--initial-advertise-peer-urls={members[request.name]}",
            f"--initial-cluster={','.join(f'{name}={url}' for name, url in sorted(members.items()))}",
            f"--initial-cluster-token={request.progress.attempt}",
            *(f"--bump-revision={request.bump}", "--mark-compacted"),
            timeout=snapshot.TIMEOUT_SECONDS,
        )
    owner = pwd.getpwnam(request.user)
    for folder, _, names in os.walk(staged):
        for path in (folder, *(f"{folder}/{name}" for name in names)):
            os.chown(path, owner.pw_uid, owner.pw_gid)
            files.sync(path)


def _move_into_place(data_dir: str) -> None:
    os.rename(f"{data_dir}/{_STAGED}/member", f"{data_dir}/member")
    shutil.rmtree(f"{data_dir}/{_STAGED}")
    files.sync(data_dir)
