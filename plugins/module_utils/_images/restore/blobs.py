"""Gets blobs into the repositories that lack them: each is uploaded once, and mounted from there."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future

from ..._oci.errors import ImageError
from ..._oci.manifest import Descriptor
from .source import Source
from .target import Target

# This maps each repository that lacked the blob to None once it has the blob, or else to the error.
_Deliveries = dict[Target, "ImageError | None"]


class Blobs:
    def __init__(self, source: Source, pool: Executor, check_mode: bool) -> None:
        self._source = source
        self._pool = pool
        self._check_mode = check_mode
        self._work: dict[str, Future[_Deliveries]] = {}
        self._cancelled = threading.Event()
        self.uploaded: dict[str, int] = {}

    def start(self, needs: Iterable[tuple[Target, Descriptor]]) -> None:
        wanted: dict[str, tuple[Descriptor, dict[Target, None]]] = {}
        for target, blob in needs:
            wanted.setdefault(blob.digest, (blob, {}))[1][target] = None
        for digest, (blob, targets) in wanted.items():
            self._work[digest] = self._pool.submit(self._distribute, blob, list(targets))

    def cancel(self) -> None:
        self._cancelled.set()

    def wait_for(self, target: Target, digest: str) -> bool:
        """Returns whether the repository lacked the blob. Raises if it still does."""
        deliveries = self._work[digest].result()
        if error := deliveries.get(target):
            raise error
        return target in deliveries

    def _distribute(self, blob: Descriptor, targets: list[Target]) -> _Deliveries:
        deliveries: _Deliveries = {}
        holder = None
        for target in targets:
            self._stop_if_cancelled()
            try:
                if target.has_blob(blob.digest):
                    holder = target.path
                else:
                    deliveries[target] = None
            except ImageError as error:
                deliveries[target] = error
        for target in [target for target, problem in deliveries.items() if problem is None]:
            try:
                self._deliver(blob, target, holder)
                holder = holder or target.path
            except ImageError as error:
                deliveries[target] = error
        return deliveries

    def _deliver(self, blob: Descriptor, target: Target, holder: str | None) -> None:
        if self._check_mode:
            uploaded = holder is None
            if uploaded:
                self._source.confirm(blob)
        else:
            uploaded = target.put_blob(blob, lambda: self._chunks(blob), holder)
        if uploaded:
            self.uploaded[blob.digest] = self.uploaded.get(blob.digest, 0) + blob.size

    def _chunks(self, blob: Descriptor) -> Iterator[bytes]:
        for chunk in self._source.blob(blob):
            self._stop_if_cancelled()
            yield chunk

    def _stop_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError
