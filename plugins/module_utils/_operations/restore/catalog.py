"""Finds a backup in a store, and reads its snapshot. It never writes to the store."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..._base.errors import Failure, InvalidInput, some
from ..._oci.digests import verified
from ..._oci.errors import ImageError
from ..._store.backend import Missing
from ..._store.record import EXPORT_ID, Backup, Record
from ..._store.store import Store, blob_key


@dataclass(frozen=True)
class StoredBackup:
    id: str
    completed_at: str
    backup: Backup
    has_images: bool
    lacking_images: list[str]

    @property
    def envelope(self) -> dict[str, Any]:
        return self.backup.envelope


def find(store: Store, backup_id: str, name: str) -> StoredBackup:
    """Without an id, returns the newest backup even if it lacks images, because the cluster's state matters more."""
    record = _by_id(store, backup_id) if backup_id else _newest(store, name)
    if record.backup is None:
        raise InvalidInput(f"{record.id} is an export of images alone, not a backup")
    lacking = [failure.reference for failure in record.failures]
    return StoredBackup(record.id, record.completed_at, record.backup, bool(record.images), lacking)


def snapshot_of(store: Store, found: StoredBackup) -> Iterator[bytes]:
    try:
        yield from verified(store.backend.read(blob_key(found.backup.digest)), found.backup.digest, found.backup.size)
    except (ImageError, Missing) as error:
        raise damaged(found, error) from error


def damaged(found: StoredBackup, cause: Exception) -> Failure:
    return Failure(f"the snapshot of backup {found.id} is damaged: {cause}; name an older one in restore_backup")


def _by_id(store: Store, backup_id: str) -> Record:
    if not EXPORT_ID.fullmatch(backup_id):
        raise InvalidInput(f"restore_backup: {backup_id!r} is not an id such as 20260301T020000123Z-5f3a9c1e")
    record = store.record(backup_id)
    if record is None:
        known = [record.id for record in store.records(lambda _: None) if record.backup]
        raise Failure(f"{store.backend.location} has no backup {backup_id}; it has {some(known) or 'none'}")
    return record


def _newest(store: Store, name: str) -> Record:
    newest: dict[str, Record] = {}

    def on_unreadable(problem: str) -> None:
        # The unreadable record may be the newest backup, and only the user may choose an older one.
        if not (name in newest if name else newest):
            raise Failure(f"{problem}; name an older backup in restore_backup")

    for record in store.records(on_unreadable):
        if record.backup:
            newest.setdefault(record.name, record)
    location = store.backend.location
    if not newest:
        raise Failure(f"{location} has no backup; check restore_base_path and restore_storage")
    if name not in newest and (name or len(newest) > 1):
        raise InvalidInput(f"restore_name: set it to one of the names in {location}: {some(sorted(newest))}")
    return newest[name] if name else next(iter(newest.values()))
