"""Decides which of a member's snapshots go. It does no I/O of its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from .._base.formatting import FOR_NAMES, stamp
from .snapshot_folder import Snapshot

# etcd allocates its log in files of 64 MiB, and the host writes other things.
_SPARE_BYTES = 256 << 20


def reserve(disk_size: int, percent: int, database_size: int) -> int:
    """Returns the bytes that must stay free. A defragmentation makes a copy of the database."""
    return disk_size * percent // 100 + database_size + _SPARE_BYTES


def surplus(earlier: Sequence[Snapshot], keep: int) -> list[str]:
    """Returns the names of those that go once a new snapshot is there."""
    return _by_value(earlier)[keep - 1 :]


def for_room(
    earlier: Sequence[Snapshot], sizes: Mapping[str, int], lacking: int, is_whole: Callable[[str], bool]
) -> list[str] | None:
    """Returns the names that must go to free `lacking` bytes, or None if that would take the last good snapshot."""
    if lacking <= 0:
        return []
    names = _by_value(earlier)
    spared = next(filter(is_whole, names), None)
    going = []
    for name in reversed(names):
        if name != spared:
            going.append(name)
            lacking -= sizes[name]
            if lacking <= 0:
                return going
    return None


def _by_value(snapshots: Sequence[Snapshot]) -> list[str]:
    """Returns the newest first, then those that a wrong clock has dated in the future, and the damaged ones last."""
    now = stamp(layout=FOR_NAMES)
    ranked = sorted(snapshots, key=lambda item: (not item.fault, item.name[: len(now)] <= now, item.name), reverse=True)
    return [item.name for item in ranked]
