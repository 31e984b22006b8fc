"""What a store needs of the place that holds it. Keys are relative paths, such as `blobs/sha256/ab12...`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from ..errors import StoreError


class Missing(StoreError):
    """There is no such key."""


class Entry(NamedTuple):
    key: str
    size: int
    # Seconds since the epoch, by the store's clock.
    modified: float


class Backend(Protocol):
    """Safe to call from many threads. Its own troubles are StoreErrors. Nothing is created before the first write."""

    location: str

    def list(self, folder: str) -> Iterator[Entry]:
        """Everything under a folder at any depth, including every write that has returned."""

    def read(self, key: str) -> Iterator[bytes]:
        """The content in chunks; raises Missing."""

    def write(self, key: str, chunks: Iterable[bytes], size: int) -> None:
        """Shows the key only once `chunks` has ended. If that raises, leaves the key as it was and passes it on."""

    def delete(self, keys: Iterable[str]) -> None:
        """A key that is already gone is no error; one that stays is."""

    def sync(self) -> None:
        """Makes the writes and deletes that have returned survive a power cut."""


def read_whole(backend: Backend, key: str) -> bytes | None:
    try:
        return b"".join(backend.read(key))
    except Missing:
        return None


def write_whole(backend: Backend, key: str, content: bytes) -> None:
    backend.write(key, [content], len(content))
