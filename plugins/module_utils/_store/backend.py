"""What a store needs of the place that holds it. Keys are relative paths, such as `blobs/sha256/ab12...`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from .._oci.errors import StoreError


class Missing(StoreError):
    """There is no such key."""


class StoreFull(StoreError):
    """There is no room for the write."""


class Entry(NamedTuple):
    key: str
    size: int
    # Seconds since the epoch, by the store's clock.
    modified: float


class Lease(NamedTuple):
    """Proof of a lock. The backend itself refuses a write or delete under it once a rival may have taken over."""

    holder: str
    # By the store's clock.
    start: float
    seconds: float


class Upload(NamedTuple):
    """A write that has begun and not ended."""

    key: str
    id: str


class Backend(Protocol):
    """Safe to call from many threads. Its own troubles are StoreErrors. Nothing is created before the first write."""

    location: str

    def list(self, folder: str) -> Iterator[Entry]:
        """Everything under a folder at any depth, including every write that has returned."""

    def read(self, key: str) -> Iterator[bytes]:
        """The content in chunks; raises Missing."""

    def write(self, key: str, chunks: Iterable[bytes], size: int, lease: Lease | None = None) -> None:
        """Shows the key only once `chunks` has ended. If that raises, leaves the key as it was and passes it on."""

    def delete(self, keys: Iterable[str], lease: Lease | None = None) -> None:
        """A key that is already gone is no error; one that stays is."""

    def sync(self) -> None:
        """Makes the writes and deletes that have returned survive a power cut."""

    def now(self) -> float:
        """The store's time, as well as it can be told without writing."""

    def grant(self, holder: str) -> None:
        """Prepares for the leases of a new lock."""

    def revoke(self, holder: str) -> None:
        """Ends the leases of a lock, unless they end by themselves."""

    def unfinished_uploads(self) -> Iterator[Upload]:
        """Of this store alone. Those of running exports are among them."""

    def discard(self, upload: Upload) -> None:
        """Frees its space. One that is already gone is no error."""


def read_whole(backend: Backend, key: str) -> bytes | None:
    try:
        return b"".join(backend.read(key))
    except Missing:
        return None


def write_whole(backend: Backend, key: str, content: bytes) -> None:
    backend.write(key, [content], len(content))
