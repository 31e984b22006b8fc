"""Changes a host's files atomically, and records the changes for check mode and diff mode."""

from __future__ import annotations

import fcntl
import grp
import os
import pwd
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

from .._base.errors import Failure

HEADER = "# Written by boatyard.kube. The next run replaces any edit.\n"


@dataclass(frozen=True)
class File:
    path: str
    content: str
    mode: int = 0o644
    # The owner is `user` or `user:group`. If it is empty, the file belongs to whoever runs the module.
    owner: str = ""
    # The program reads it again by itself, so a change needs no restart.
    live: bool = False
    # The file is someone else's, so it may be edited and put back but is never deleted.
    borrowed: bool = False
    # A diff shows it though other users cannot read it, unless its old or new content has `secret_key`.
    shown: bool = False
    secret_key: str = ""
    # This variable gives its content, so a backup saves it.
    variable: str = ""

    @property
    def secret(self) -> bool:
        return self.hides(self.content, self.mode)

    def hides(self, content: str, mode: int) -> bool:
        """Tells whether a diff must hide that content, which the file has with that mode."""
        if self.shown:
            return bool(self.secret_key) and self.secret_key in content
        return not mode & stat.S_IROTH


@dataclass(frozen=True)
class Folder:
    path: str
    mode: int = 0o755
    owner: str = ""


def read(path: str) -> str | None:
    try:
        with open(path, encoding="utf-8", errors="replace", newline="") as stream:
            return stream.read()
    except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
        return None


def snapshot(path: str, borrowed: bool) -> File | None:
    """Returns a File that restores the present content and mode, or None if the file is absent."""
    content = read(path)
    return None if content is None else File(path, content, stat.S_IMODE(os.stat(path).st_mode), borrowed=borrowed)


def is_ours(path: str) -> bool:
    return (read(path) or "").startswith(HEADER)


def is_ours_to_link(path: str, into: str) -> bool:
    """Returns False for a file or link that someone else put there."""
    return not os.path.lexists(path) or (os.path.islink(path) and os.readlink(path).startswith(f"{into}/"))


def owner_of(status: os.stat_result) -> str:
    """Returns `user:group`, or "" if either has no name."""
    try:
        return f"{pwd.getpwuid(status.st_uid).pw_name}:{grp.getgrgid(status.st_gid).gr_name}"
    except KeyError:
        return ""


def is_owner(owner: str) -> bool:
    """Tells whether this host has that user and group."""
    return _ids(owner) is not None


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Adds `path` to an OSError from the block, because the error of a failed write names no file."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = path
        raise


def make_folders(path: str) -> None:
    """Creates what is missing of `path`, readable by all whatever the umask."""
    if path and not os.path.isdir(path):
        make_folders(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path)
            os.chmod(path, 0o755)


@contextmanager
def replacing(path: str, mode: int, owner: str = "") -> Iterator[IO[bytes]]:
    """Yields a stream whose content appears at `path` whole and durable, or not at all."""
    ids = _required_ids(owner)
    partial = _partial(path)
    try:
        with writing(path), open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            yield stream
            stream.flush()
            os.fchown(stream.fileno(), *ids)
            os.fchmod(stream.fileno(), mode)
            os.fsync(stream.fileno())
        _publish(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)


def store(file: File) -> None:
    with replacing(file.path, file.mode, file.owner) as stream:
        stream.write(file.content.encode())


class Changes:
    """Makes the host match, and records what differed. In check mode it only records."""

    def __init__(self, check_mode: bool) -> None:
        self.check_mode = check_mode
        self.paths: list[str] = []
        self.actions: list[str] = []
        self._diffs: list[dict[str, str]] = []
        # Check mode sets this if a real run would wait or save state, which is work though it is no change.
        self.unfinished = False

    @contextmanager
    def locking(self, folder: str) -> Iterator[None]:
        """Locks the folder against other runs, because a module goes on after its controller was killed."""
        if self.check_mode:
            yield
            return
        make_folders(folder)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def write(self, file: File) -> bool:
        before = read(file.path)
        if before == file.content:
            return self.set_access(file.path, file.mode, file.owner)
        if file.secret or (before is not None and file.hides(before, os.stat(file.path).st_mode)):
            self._record(file.path, "" if before is None else "(secret)\n", "(new secret)\n")
        else:
            self._record(file.path, before or "", file.content)
        if not self.check_mode:
            store(file)
        return True

    def remove(self, path: str) -> bool:
        if not os.path.lexists(path):
            return False
        self._record(path, "(present)\n", "")
        if not self.check_mode:
            os.unlink(path)
        return True

    def folder(self, folder: Folder) -> None:
        if os.path.isdir(folder.path):
            self.set_access(folder.path, folder.mode, folder.owner)
            return
        self._record(folder.path, "", "(folder)\n")
        if not self.check_mode:
            make_folders(folder.path)
            _apply_access(folder.path, folder.mode, folder.owner)

    def link(self, path: str, target: str) -> None:
        before = os.readlink(path) if os.path.islink(path) else ""
        if before != target:
            self._record(path, before and f"-> {before}\n", f"-> {target}\n")
            if not self.check_mode:
                partial = _partial(path)
                os.symlink(target, partial)
                _publish(partial, path)

    def act(self, description: str, action: Callable[[], object]) -> None:
        self.note(description)
        if not self.check_mode:
            action()

    def note(self, description: str) -> None:
        self.actions.append(description)
        self._diffs.append({"prepared": f"{description}\n"})

    def show(self, title: str, before: str, after: str) -> None:
        """Records a change to something that is not a file."""
        self.actions.append(f"{'update' if before else 'create'} {title}")
        self._diffs.append({"before_header": title, "after_header": title, "before": before, "after": after})

    def result(self, **more: Any) -> dict[str, Any]:
        changed = bool(self.paths or self.actions)
        return {"changed": changed, "paths": self.paths, "actions": self.actions, "diff": self._diffs, **more}

    def set_access(self, path: str, mode: int, owner: str) -> bool:
        now = os.stat(path)
        owned = _ids(owner) == (now.st_uid, now.st_gid) if owner else now.st_uid == os.geteuid()
        if owned and stat.S_IMODE(now.st_mode) == mode:
            return False
        self.act(
            f"set {path} to mode {mode:04o}, owner {owner or os.geteuid()}", lambda: _apply_access(path, mode, owner)
        )
        return True

    def _record(self, path: str, before: str, after: str) -> None:
        self.paths.append(path)
        self._diffs.append({"before_header": path, "after_header": path, "before": before, "after": after})


def _partial(path: str) -> str:
    # The name is fixed, so that the next run clears what a killed one left.
    folder, name = os.path.split(path)
    make_folders(folder)
    partial = os.path.join(folder, f".{name}.partial")
    with suppress(FileNotFoundError):
        os.unlink(partial)
    return partial


def _publish(partial: str, path: str) -> None:
    os.replace(partial, path)
    sync(os.path.dirname(path) or ".")


def sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _apply_access(path: str, mode: int, owner: str) -> None:
    os.chown(path, *_required_ids(owner))
    os.chmod(path, mode)


def _ids(owner: str) -> tuple[int, int] | None:
    if not owner:
        return os.geteuid(), os.getegid()
    user, _, group = owner.partition(":")
    try:
        account = pwd.getpwnam(user)
        return account.pw_uid, grp.getgrnam(group).gr_gid if group else account.pw_gid
    except KeyError:
        return None


def _required_ids(owner: str) -> tuple[int, int]:
    ids = _ids(owner)
    if ids is None:
        raise Failure(f"the owner {owner} is no user or group of this host")
    return ids
