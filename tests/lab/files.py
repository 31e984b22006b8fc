"""Locks, writes and removes files."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .settings import LabError


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds a lock on an existing file or folder. The kernel frees it when the holder is killed."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text)
    draft.chmod(mode)
    draft.replace(path)


def link(path: Path, target: Path) -> None:
    if not (path.is_symlink() and path.readlink() == target):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)


def mounts_under(folder: Path) -> list[Path]:
    lines = Path("/proc/self/mountinfo").read_text(errors="surrogateescape").split("\n")[:-1]
    points = [Path(re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), line.split(" ")[4])) for line in lines]
    folder = folder.resolve()
    return [point for point in points if point.is_relative_to(folder)]


def remove(path: Path) -> None:
    """Removes a file or a tree, but never across a mount; a killed removal leaves nothing under the old name."""
    if path.is_symlink() or path.is_file():
        path.unlink()
        return
    doomed = path.with_name(f".{path.name}.removed")
    for tree in (doomed, path):
        if tree.exists():
            refuse_mounts(tree)
            shutil.rmtree(tree.rename(doomed))


def refuse_mounts(folder: Path) -> None:
    if mounts := mounts_under(folder):
        raise LabError(f"not removing {folder}: unmount {mounts[0]} first")
