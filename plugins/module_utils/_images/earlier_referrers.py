"""What earlier exports had attached to an image, for when its registry refuses to say."""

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
        self._surveyed: Once[_ByImage] = Once()

    def of(self, repository: str, digest: str) -> tuple[Referrer, ...]:
        """According to the newest export of this name that has the image. Called from the copier's threads."""
        return self._surveyed.get(None, self._survey).get((repository, digest), ())

    def _survey(self) -> _ByImage:
        found: _ByImage = {}
        for record in self._history():
            for image in record.images if record.name == self._name else ():
                content, home = image.content, parse_reference(image.reference).repository
                found.setdefault((home, content.source_digest or content.manifest.digest), content.referrers)
        return found
