"""Checks that components can open the user's files that their flags name, and saves and restores those files."""

from __future__ import annotations

import base64
import os
import pwd
import re
import stat
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .._base.errors import Failure
from . import files
from .files import Changes, Folder

MISSING = "does not exist"
MAX_SAVED_SIZE = 2**20
# The units of components that do not run as root hide these, with ProtectHome and PrivateTmp.
HIDDEN = ("/home/", "/root/", "/run/user/", "/tmp/", "/var/tmp/")
_NOBODY = 65534


@dataclass(frozen=True)
class NamedFile:
    path: str
    # This is the variable, and the flag in it, that names the file.
    named_by: str
    # The component runs as this user, or as root if it is empty.
    user: str = ""
    is_log: bool = False
    # This says why the component cannot open the file. It is empty if it can, or until the host was asked.
    fault: str = ""


@dataclass(frozen=True)
class SavedFile:
    base64: str = field(repr=False)
    mode: int
    owner: str


def names(text: str, path: str) -> bool:
    return bool(re.search(rf"(?<![\w./-])(?:\./)?{re.escape(path)}(?![\w./-])", text))


def with_those_named(start: Iterable[str], texts: Mapping[str, str]) -> set[str]:
    """Adds the files that these name, at any depth, by absolute or relative path. `texts` has their content."""
    found = set(start)
    waiting = list(found & texts.keys())
    while waiting:
        path = waiting.pop()
        for other in texts.keys() - found:
            if names(texts[path], other) or names(texts[path], os.path.relpath(other, os.path.dirname(path))):
                found.add(other)
                waiting.append(other)
    return found


def fault_of(file: NamedFile) -> str:
    if not file.is_log and not os.path.exists(file.path):
        return MISSING
    if not file.user:
        return ""
    if file.is_log:
        return _log_fault(file)
    if file.path.startswith(HIDDEN):
        return f"is in a folder that is hidden from {file.user}; move it to /etc/kubernetes"
    return "" if _may(file.user, "-r", file.path) else f"cannot be read by the user {file.user}"


def prepare_log_folder(folder: str, user: str, changes: Changes) -> None:
    """Gives an absent or empty folder to the user. One that has files may be shared, so it stays as it is."""
    if _is_unused(folder) and not _may(user, "-w", folder):
        changes.folder(Folder(folder, 0o750, user))


def save(path: str) -> SavedFile:
    status, folder = os.stat(path), os.stat(os.path.dirname(path))
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_SAVED_SIZE:
        raise Failure(f"{path} is not a file of at most {MAX_SAVED_SIZE // 2**20} MiB")
    mode, holder = stat.S_IMODE(status.st_mode), status
    if mode & stat.S_IROTH and not folder.st_mode & stat.S_IXOTH:
        # Its folder kept others out, and a restore makes folders that everyone can enter.
        mode, holder = mode & 0o770, folder
    with open(path, "rb") as stream:
        return SavedFile(base64.b64encode(stream.read()).decode(), mode, files.owner_of(holder))


def put_back(path: str, saved: SavedFile, changes: Changes) -> None:
    """Restores a missing file. An existing one may be newer than the backup, so it stays."""

    def write() -> None:
        with files.replacing(path, saved.mode, saved.owner if files.is_owner(saved.owner) else "") as stream:
            stream.write(base64.b64decode(saved.base64))

    if not os.path.exists(path):
        changes.act(f"write {path} from the backup", write)


def _log_fault(file: NamedFile) -> str:
    folder = os.path.dirname(file.path)
    if _is_unused(folder) or _may(file.user, "-w", folder) or _may(file.user, "-w", file.path):
        return ""
    return f"is in a folder that has other files and that {file.user} cannot write to; name a folder of its own"


def _is_unused(folder: str) -> bool:
    return not os.path.isdir(folder) or not os.listdir(folder)


def _may(user: str, test: str, path: str) -> bool:
    """Runs `test` as the user, so that groups and ACLs count. A user who does not exist yet counts as `nobody`."""
    try:
        account = pwd.getpwnam(user)
        uid, gid, groups = account.pw_uid, account.pw_gid, os.getgrouplist(user, account.pw_gid)
    except KeyError:
        uid, gid, groups = _NOBODY, _NOBODY, []
    return subprocess.run(["test", test, path], user=uid, group=gid, extra_groups=groups, check=False).returncode == 0
