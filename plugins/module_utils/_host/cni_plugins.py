"""Puts CNI plugins into their folder as copies. Multus sees only that folder, so a link out of it leads nowhere."""

from __future__ import annotations

import filecmp
import glob
import os
import shutil
from functools import partial

from .._base import paths
from . import files
from .files import Changes, File


def install(path: str, program: str, changes: Changes) -> None:
    """Replaces a link or a copy of ours, and leaves someone else's file as it is."""
    if files.is_ours_to_link(path, paths.RELEASES) or (not _is_copy_of(path, program) and is_ours(path)):
        changes.act(f"copy {program} to {path}", partial(_copy, program, path))


def is_ours(path: str) -> bool:
    """Someone else may have installed the same bytes, so a copy is ours only if the release has a mark for it."""
    name = os.path.basename(path)
    marks = glob.glob(f"{paths.RELEASES}/*/*/copied/{glob.escape(name)}")
    return any(_is_copy_of(path, f"{os.path.dirname(os.path.dirname(mark))}/bin/{name}") for mark in marks)


def _is_copy_of(path: str, program: str) -> bool:
    return not os.path.islink(path) and os.path.isfile(path) and os.path.isfile(program) and filecmp.cmp(path, program)


def _copy(program: str, path: str) -> None:
    release = os.path.dirname(os.path.dirname(program))
    files.store(File(f"{release}/copied/{os.path.basename(path)}", ""))
    with open(program, "rb") as source, files.replacing(path, 0o755) as copy:
        shutil.copyfileobj(source, copy)
    # With the same size and time, later runs need not read the two files to compare them.
    status = os.stat(program)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
