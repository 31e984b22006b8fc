"""The referrers that earlier exports saved for an image. They are used when its registry refuses to list them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from .._oci.reference import parse_reference
from .._store.record import Record, Referrer
from .concurrency import Once

_ByImage = dict[tuple[str, str], tuple[Referrer, ...]]


class EarlierReferrers:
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
