"""Keeps copies of hosts' disks, so that a cluster is built once and started many times."""

import re
from pathlib import Path

from . import files
from .processes import call
from .settings import DISKS, SNAPSHOTS, Host, LabError, host


def _folder(name: str) -> Path:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise LabError(f"{name!r} is not a snapshot's name: use letters, digits, - and _")
    return SNAPSHOTS / name


def _copy(source: Path, target: Path) -> None:
    draft = target.with_name(f".{target.name}")
    files.remove(draft)
    draft.parent.mkdir(parents=True, exist_ok=True)
    # An overlay records deletions in device files and extended attributes, which --archive keeps.
    call("cp", "--archive", "--reflink=auto", source, draft)
    files.remove(target)
    draft.rename(target)


def save(name: str) -> None:
    """The hosts must be off."""
    _copy(DISKS, _folder(name))


def hosts_in(name: str) -> list[Host]:
    if not _folder(name).exists():
        raise LabError(f"there is no snapshot {name}: make it with `tests/lab/lab save {name}`")
    return [host(disk.name) for disk in sorted(_folder(name).glob("[!.]*"))]


def restore(name: str, target: Host) -> None:
    _copy(_folder(name) / target.name, DISKS / target.name)
