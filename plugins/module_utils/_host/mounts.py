"""Deletes folders without ever going into what is mounted in them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress

from . import commands, files


def mount_points() -> list[str]:
    """Reads the kernel's table, because a bind mount cannot be told from a folder by its device number."""
    rows = (line.split() for line in (files.read("/proc/self/mountinfo") or "").splitlines())
    return [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row[4]) for row in rows]


def below(prefixes: Collection[str]) -> list[str]:
    return sorted((point for point in mount_points() if point.startswith(tuple(prefixes))), reverse=True)


def unmount(points: list[str]) -> None:
    for point in points:
        # The unmount is lazy, or a dead NFS server would block it for ever.
        commands.attempt("umount", "--lazy", "--no-canonicalize", "--", point)


def has_content(path: str, mounted: Collection[str]) -> bool:
    """Tells whether `delete` would delete anything."""
    if not os.path.isdir(path) or os.path.islink(path):
        return os.path.lexists(path) and path not in mounted
    entries = [f"{path}/{name}" for name in os.listdir(path) if name != "lost+found"]
    return any(entry not in mounted and (has_content(entry, mounted) or _is_empty(entry)) for entry in entries)


def delete(path: str, mounted: Collection[str]) -> None:
    """Deletes `path`, except what is mounted below it. Links are not followed."""
    if not os.path.isdir(path) or os.path.islink(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    # This does not recurse, because an image may nest its folders deeper than Python's stack allows.
    folders = [path]
    for folder in folders:
        for entry in list(os.scandir(folder)):
            if entry.path in mounted or (entry.name == "lost+found" and folder == path):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                os.unlink(entry.path)
    for folder in reversed(folders):
        if folder not in mounted and _is_empty(folder):
            os.rmdir(folder)


def _is_empty(folder: str) -> bool:
    return not os.listdir(folder)
