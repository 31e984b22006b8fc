"""Moves single blobs and manifests from registries into the store, each digest once."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError

from ..._oci.errors import ImageError
from ..._oci.manifest import MAX_MANIFEST_SIZE, Descriptor, Manifest, Served, parse_manifest
from ..._store.store import Store
from ..concurrency import Once
from ..registry.client import from_first
from ..registry.repository import Repository


class Transfer:
    def __init__(self, store: Store, present: dict[str, int], dry_run: bool) -> None:
        """`present` has the size of each blob that need not be fetched. A dry run only confirms that blobs exist."""
        self._store = store
        self._dry_run = dry_run
        self._manifests: Once[Manifest] = Once()
        self._blobs: Once[None] = Once()
        self._cancelled = threading.Event()
        self.present = present
        self.fetched: dict[str, int] = {}
        # This counts the bytes received so far, including those of unfinished blobs.
        self.received = 0
        self._counting = threading.Lock()

    def cancel(self) -> None:
        self._cancelled.set()

    def holds(self, digest: str, size: int) -> bool:
        return size in (self.present.get(digest), self.fetched.get(digest))

    def manifest(self, served: Served, sources: Sequence[Repository]) -> Manifest:
        return self._manifests.get(served.digest, lambda: self._load_manifest(served, sources))

    def blob(self, blob: Descriptor, sources: Sequence[Repository]) -> None:
        def fetch(source: Repository) -> None:
            self.stop_if_cancelled()
            if self._dry_run:
                source.confirm_blob(blob.digest)
            self._write(blob.digest, blob.size, source.blob(blob.digest, blob.size))

        if not self.holds(blob.digest, blob.size):
            self._blobs.get((blob.digest, blob.size), lambda: from_first(sources, fetch))

    def _load_manifest(self, served: Served, sources: Sequence[Repository]) -> Manifest:
        self.stop_if_cancelled()
        digest = served.digest
        in_store = self.present.get(digest, MAX_MANIFEST_SIZE + 1) <= MAX_MANIFEST_SIZE
        if in_store and (stored := self._store.read_manifest(digest)) is not None:
            return parse_manifest(stored, digest, served.content_type)
        content = served.content or from_first(sources, lambda source: source.manifest(digest)).content
        if not content:
            raise ImageError(f"manifest {digest} is empty")
        manifest = parse_manifest(content, digest, served.content_type)
        self._write(digest, len(content), [content])
        return manifest

    def _write(self, digest: str, size: int, chunks: Iterable[bytes]) -> None:
        if not self._dry_run:
            self._store.write_blob(digest, size, self._until_cancelled(chunks))
        self.fetched[digest] = size

    def _until_cancelled(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.stop_if_cancelled()
            with self._counting:
                self.received += len(chunk)
            yield chunk

    def stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError
