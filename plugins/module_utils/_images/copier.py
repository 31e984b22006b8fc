"""Copies many images at once. An image that fails costs only itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from .errors import ImageError, NotFound
from .image_copy import ImageCopy
from .registry.client import Client, from_first
from .registry.credentials import Login
from .registry.referrers import ReferrerFinder
from .registry.repository import Repository, Served
from .store.record import Content
from .transfer import Transfer
from .wanted import Wanted

_TRANSFERS_PER_IMAGE = 3
_MAX_TRANSFERS = 100

# Is given the number of images that are done, failed ones too, and the number of all.
OnProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class Outcome:
    wanted: Wanted
    content: Content | None = None
    error: ImageError | None = None
    # The parts of a failed image that are in the store.
    arrived: Mapping[str, int] = field(default_factory=dict)


def transfers_for(jobs: int) -> int:
    return min(jobs * _TRANSFERS_PER_IMAGE, _MAX_TRANSFERS)


class Copier:
    def __init__(
        self, client: Client, transfer: Transfer, logins: Callable[[Wanted], Iterable[Login]], referrers: bool
    ) -> None:
        self._client = client
        self._transfer = transfer
        self._logins = logins
        self._finder = ReferrerFinder() if referrers else None

    def copy_all(self, images: Sequence[Wanted], jobs: int, on_progress: OnProgress) -> list[Outcome]:
        """Outcomes in the order of `images`. Trouble with the store stops everything, and is raised."""
        with ThreadPoolExecutor(transfers_for(jobs)) as transfers, ThreadPoolExecutor(jobs) as workers:
            futures = [workers.submit(self._outcome, wanted, transfers) for wanted in images]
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

    def _outcome(self, wanted: Wanted, pool: Executor) -> Outcome:
        arrived: dict[str, int] = {}
        try:
            return Outcome(wanted, content=self._copy(wanted, pool, arrived))
        except ImageError as error:
            return Outcome(wanted, error=error, arrived=arrived)

    def _copy(self, wanted: Wanted, pool: Executor, arrived: dict[str, int]) -> Content:
        sources = [
            source
            for reference in (wanted.reference, *wanted.also_in)
            for source in self._client.sources(reference, lambda: self._logins(wanted))
        ]
        home, root = from_first(sources, lambda source: (source, self._root(wanted, source)))
        sources.sort(key=lambda source: source is not home)
        copy = ImageCopy(sources, self._transfer, self._finder, pool)
        try:
            content = copy.run(root, wanted.platforms)
        except NotFound as error:
            # The image is broken, not gone, so an older one under its tag must not stand in.
            raise ImageError(str(error)) from error
        finally:
            arrived.update(copy.arrived)
        if wanted.config_digest and wanted.config_digest not in content.blobs:
            raise ImageError(f"it runs with the configuration {wanted.config_digest}, but its tag names another image")
        return content

    def _root(self, wanted: Wanted, source: Repository) -> Served:
        """Asks only for headers where the store may have the manifest already."""
        present = self._transfer.present
        maybe_stored = wanted.digest in present if wanted.digest else bool(present)
        name = wanted.digest or wanted.reference.tag or ""
        return source.peek_manifest(name) if maybe_stored else source.manifest(name)
