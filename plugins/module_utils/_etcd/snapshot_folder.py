"""The folder of the timer's snapshots. Each is NAME.db, with its record in NAME.json.

A name is the time and the member's name, so members can share a folder, and other people's files in it are left alone.
"""

from __future__ import annotations

import calendar
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Optional

from .._base import codec
from .._base.errors import Failure
from .._base.formatting import FOR_NAMES, stamp
from .._host import files
from .._host.files import File

FORMAT = 1
DEFAULT = "/var/lib/etcd-snapshots"
_NAME = r"[0-9]{8}T[0-9]{6}Z-[a-z0-9.-]+"
# etcdctl adds .part to the name of a file while it writes it.
_FILE = re.compile(rf"\.?({_NAME})\.(?:db|json)(?:\.partial(?:\.part)?)?")


@dataclass(frozen=True)
class Record:
    size: int
    revision: int
    etcd_version: str
    # These are the cluster's settings that its objects depend on, and its version, by variable.
    settings: dict[str, str]
    # These are the fingerprints in each CA's bundle on the member's host.
    authorities: dict[str, list[str]] = field(default_factory=dict)
    # Snapshots that were to be kept had to go, to make room for this one.
    short_of_room: bool = False
    format: int = FORMAT


@dataclass(frozen=True)
class Snapshot:
    name: str
    # It is None if the snapshot has a fault that shows without reading all of it.
    record: Optional[Record] = None
    fault: str = ""

    @property
    def taken_at(self) -> int:
        return _time_of(self.name)


def new_name(member: str) -> str:
    return f"{stamp(layout=FOR_NAMES)}-{member}"


def is_name(text: str) -> bool:
    with suppress(ValueError):
        return bool(re.fullmatch(_NAME, text) and _time_of(text))
    return False


def database(folder: str, name: str) -> str:
    return f"{folder}/{name}.db"


def partial(folder: str, name: str) -> str:
    return f"{folder}/.{name}.db.partial"


def listed(folder: str, member: str = "") -> list[Snapshot]:
    """Returns the snapshots of one member or of all, newest first."""
    found = _files(folder, member)
    return [_read(folder, found[path]) for path in sorted(found, reverse=True) if path == database(folder, found[path])]


def files_of(folder: str, member: str) -> list[str]:
    """Returns all of a member's files, also those of a job that was killed."""
    return sorted(_files(folder, member))


def add(folder: str, name: str, record: Record) -> None:
    """Renames the partial file last, so that a snapshot is never listed without its record."""
    files.store(File(_record(folder, name), codec.dumps(record), 0o600))
    os.replace(partial(folder, name), database(folder, name))
    files.sync(folder)


def delete(folder: str, name: str) -> None:
    for path in (database(folder, name), _record(folder, name)):
        with suppress(FileNotFoundError):
            os.unlink(path)


def clear_unfinished(folder: str, member: str) -> None:
    """Removes what a killed job has left."""
    for path, name in _files(folder, member).items():
        if path not in (database(folder, name), _record(folder, name)) or not os.path.exists(database(folder, name)):
            os.unlink(path)


def _files(folder: str, member: str) -> dict[str, str]:
    """Maps each path to the name of its snapshot."""
    found = filter(None, map(_FILE.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ()))
    named = {f"{folder}/{file[0]}": file[1] for file in found if is_name(file[1])}
    return {path: name for path, name in named.items() if member in ("", name.partition("-")[2])}


def _time_of(name: str) -> int:
    return calendar.timegm(time.strptime(name.partition("-")[0], FOR_NAMES))


def _record(folder: str, name: str) -> str:
    return f"{folder}/{name}.json"


def _read(folder: str, name: str) -> Snapshot:
    path = _record(folder, name)
    try:
        record = codec.load_stored(Record, files.read(path) or "", path, FORMAT, "only etcdutl can use the snapshot")
        size = os.path.getsize(database(folder, name))
    except (Failure, OSError) as error:
        return Snapshot(name, fault=str(error))
    if size != record.size:
        return Snapshot(name, fault=f"{database(folder, name)} has {size} bytes, and had {record.size}")
    return Snapshot(name, record)
