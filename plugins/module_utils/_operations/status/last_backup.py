"""The newest backup of a store, as `status` shows it. Its record is not encrypted, so no passphrase is needed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Optional

from ..._base.formatting import elapsed
from ..._store.record import recorded_seconds
from ..._store.store import Store


@dataclass(frozen=True)
class LastBackup:
    name: str
    # It is empty if the store has no backup of that name, or cannot be read.
    id: str = ""
    completed_at: str = ""
    age: Optional[int] = None
    progress: str = ""
    error: str = ""


def find(store: Store, name: str) -> LastBackup:
    """Only a record that is newer than the backup counts as an error if it cannot be read."""
    unreadable: list[str] = []
    record = next((item for item in store.records(unreadable.append) if item.backup and item.name == name), None)
    error = "".join(unreadable[:1])
    if record is None:
        return LastBackup(name, error=error)
    age = int(store.backend.now() - recorded_seconds(record.id, record.completed_at))
    return LastBackup(name, record.id, record.completed_at, age, record.progress, error)


def line(found: Mapping[str, Any]) -> str:
    if found["id"]:
        return f"Last backup: {found['id']}, {elapsed(found['age'])} old, {found['progress']}"
    return "Last backup: unknown" if found["error"] else f"Last backup: the store has none named {found['name']}"
