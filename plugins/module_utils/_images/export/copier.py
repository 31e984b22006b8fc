"""Copies many images at once. An image that fails does not affect the others."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import partial

from ..._oci.errors import ImageError, NotFound, as_image_error
from ..._oci.manifest import Served
from ..._oci.reference import parse_reference
from ..._store.record import Content, Record, Referrer
from ..concurrency import Once, transfers_for
from ..registry.client import Client, from_first
from ..registry.credentials import Login
from ..registry.referrers import ReferrerFinder
from ..registry.repository import Repository
from ..registry.transport import host_of
from .image_copy import ImageCopy
from .image_list import ImageToCopy
from .transfer import Transfer

_ByImage = dict[tuple[str, str], tuple[Referrer, ...]]
# It is called with the number of finished images, including failed ones, and the total.
OnProgress = Callable[[int, int], None]


class EarlierReferrers:
    """The referrers that earlier exports saved for an image. They are used when its registry refuses to list them."""

    def __init__(self, name: str, history: Callable[[], Iterable[Record]]) -> None:
        """`history` is newest first, and is read only when a registry refuses."""
        self._name = name
        self._history = history
        self._by_image: Once[_ByImage] = Once()

    def of(self, repository: str, digest: str) -> tuple[Referrer, ...]:
        """Returns those of the newest export of this name that has the image. The copier's threads call it."""
        return self._by_image.get(None, self._read_history).get((repository, digest), ())

    def _read_history(self) -> _ByImage:
        found: _ByImage = {}
        for record in self._history():
            for image in record.images if record.name == self._name else ():
                content, repository = image.content, parse_reference(image.reference).repository
                found.setdefault((repository, content.source_digest or content.manifest.digest), content.referrers)
        return found


@dataclass(frozen=True)
class Outcome:
    wanted: ImageToCopy
    content: Content | None = None
    error: ImageError | None = None
    # These are the blobs of a failed image that did reach the store.
    arrived: Mapping[str, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()


class Copier:
    def __init__(
        self,
        client: Client,
        transfer: Transfer,
        logins: Callable[[ImageToCopy], Iterable[Login]],
        earlier: EarlierReferrers,
        referrers: bool,
    ) -> None:
        self._client = client
        self._transfer = transfer
        self._logins = logins
        self._earlier = earlier
        self._finder = ReferrerFinder() if referrers else None

    def copy_all(self, images: Sequence[ImageToCopy], jobs: int, on_progress: OnProgress) -> list[Outcome]:
        """Returns the outcomes in the order of `images`. An error of the store stops all copies, and is raised.

        While `jobs` images download layers, the next ones fetch their manifests, so no slot waits for that round trip.
        """
        slots, threads = threading.Semaphore(jobs), transfers_for(jobs)
        with ThreadPoolExecutor(threads) as transfers, ThreadPoolExecutor(threads) as workers:
            futures = [workers.submit(self._outcome, wanted, transfers, slots) for wanted in images]
            try:
                on_progress(0, len(images))
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    on_progress(done, len(images))
            except BaseException:
                self._transfer.cancel()
                workers.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def _outcome(self, wanted: ImageToCopy, pool: Executor, slots: threading.Semaphore) -> Outcome:
        arrived: dict[str, int] = {}
        try:
            with as_image_error():
                return self._copy(wanted, pool, slots, arrived)
        except ImageError as error:
            return Outcome(wanted, error=error, arrived=arrived)

    def _copy(
        self, wanted: ImageToCopy, pool: Executor, slots: threading.Semaphore, arrived: dict[str, int]
    ) -> Outcome:
        sources = [
            source
            for reference in (wanted.reference, *wanted.also_in)
            for source in self._client.sources(reference, lambda: self._logins(wanted))
        ]
        primary, root = from_first(sources, lambda source: (source, self._root(wanted, source)))
        sources.sort(key=lambda source: source is not primary)
        earlier = partial(self._earlier.of, wanted.reference.repository, root.digest)
        copy = ImageCopy(sources, self._transfer, self._finder, earlier, pool)
        try:
            self._transfer.manifest(root, sources)
            with slots:
                self._transfer.stop_if_cancelled()
                content = copy.run(root, wanted.platforms)
        except NotFound as error:
            # The image is broken, not deleted, so an earlier export's image with this tag must not replace it.
            raise ImageError(str(error)) from error
        finally:
            arrived.update(copy.arrived)
        if wanted.config_digest and wanted.config_digest not in content.blobs:
            raise ImageError(f"it runs with the configuration {wanted.config_digest}, but its tag names another image")
        return Outcome(wanted, content, warnings=_warnings(wanted, copy, host_of(primary.url)))

    def _root(self, wanted: ImageToCopy, source: Repository) -> Served:
        """Requests only the headers if the store may already have the manifest."""
        present = self._transfer.present
        maybe_stored = wanted.digest in present if wanted.digest else bool(present)
        name = wanted.digest or wanted.reference.tag or ""
        return source.peek_manifest(name) if maybe_stored else source.manifest(name)


def _warnings(wanted: ImageToCopy, copy: ImageCopy, host: str) -> list[str]:
    warnings = (
        [f"{host} refuses to tell all that is attached to images; signatures may be missing"] if copy.refused else []
    )
    for digests, verb in (
        (copy.carried, "keeps from an earlier export"),
        (copy.lost, "loses, as the store lacks them,"),
    ):
        if digests:
            warnings.append(
                f"{wanted.reference} {verb} the referrers that {host} refuses: {', '.join(sorted(digests))}"
            )
    return warnings
