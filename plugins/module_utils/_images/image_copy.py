"""Copies one image: every platform, and all that is attached to any of its manifests."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from .._oci.errors import ImageError, NotFound
from .._oci.manifest import INDEX_TYPES, Descriptor, Manifest, Served
from .._oci.platforms import narrowed
from .._store.record import Content, Referrer
from .registry.referrers import ReferrerFinder, list_tag
from .registry.repository import Repository
from .transfer import Transfer

MAX_DEPTH = 16
MAX_MANIFESTS = 10_000

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Link:
    """A way to a manifest: from an index, or, with a subject, from the manifest that it is attached to."""

    served: Served
    optional: bool = False
    subject: str | None = None
    tag: str | None = None
    is_referrer_list: bool = False


class ImageCopy:
    """Walks level by level. Only the calling thread waits for the pool, so the pool cannot deadlock."""

    def __init__(
        self,
        sources: Sequence[Repository],
        transfer: Transfer,
        finder: ReferrerFinder | None,
        earlier: Callable[[], Sequence[Referrer]],
        pool: Executor,
    ) -> None:
        """The first source is the one that has the image. It alone says what is attached and what is left out.

        Where it refuses to say, `earlier` stands in: the referrers that the last export has for this image.
        """
        self._sources = sources
        self._transfer = transfer
        self._finder = finder
        self._earlier = earlier
        self._pool = pool
        self._blobs: dict[str, int] = {}
        self._referrers: set[Referrer] = set()
        self._absent: set[str] = set()
        self._visited: set[str] = set()
        self._downloads: list[Future[None]] = []
        # An index of the platform filter, of which no registry knows.
        self._made: str | None = None
        self.refused = False
        # The digests of the earlier referrers behind a refusal: those that the store has, and the others.
        self.carried: set[str] = set()
        self.lost: set[str] = set()

    @property
    def arrived(self) -> dict[str, int]:
        """The parts that are in the store, also after a failure."""
        return self._blobs

    def run(self, root: Served, platforms: tuple[str, ...] = ()) -> Content:
        """With no platforms, all of them."""
        if platforms:
            source = self._transfer.manifest(root, self._sources)
            if made := narrowed(source, platforms):
                self._made = made.digest
                # With it in the store, the next run need not download it to see that nothing has changed.
                self._blobs[root.digest] = source.descriptor.size
                return replace(self._copy(made), source_digest=root.digest, platforms=platforms)
        return self._copy(root)

    def _copy(self, root: Served) -> Content:
        try:
            self._walk(root)
        finally:
            # Even for an image that has failed: the next run need not fetch what arrives.
            wait(self._downloads)
        for download in self._downloads:
            download.result()
        referrers = sorted(self._referrers, key=lambda r: (r.subject, r.manifest.digest, r.tag or ""))
        manifest = self._transfer.manifest(root, self._sources).descriptor
        return Content(manifest, self._blobs, tuple(referrers), tuple(sorted(self._absent)))

    def _walk(self, root: Served) -> None:
        level = [_Link(root)]
        for _ in range(MAX_DEPTH):
            if len(self._visited) + len(level) > MAX_MANIFESTS:
                raise ImageError(f"it has more than {MAX_MANIFESTS} manifests")
            following, subjects = [], []
            for link, manifest in zip(level, self._each(self._manifest, level)):
                if manifest is None:
                    self._absent.add(link.served.digest)
                elif link.is_referrer_list:
                    following += self._take_referrer_list(link, manifest)
                elif self._take(link, manifest):
                    subjects.append(manifest.descriptor.digest)
                    following += [_link_to(child, child.optional) for child in manifest.children]
            if self._finder:
                found = self._each(partial(self._attached, self._finder), subjects)
                following += [link for links in found for link in links]
            if not following:
                return
            level = following
        raise ImageError(f"its indexes and referrers nest more than {MAX_DEPTH} deep")

    def _take(self, link: _Link, manifest: Manifest) -> bool:
        """Notes the manifest and starts on its blobs. False if it was met before: referrers can form a cycle."""
        self._note(link, manifest)
        if manifest.descriptor.digest in self._visited:
            return False
        self._visited.add(manifest.descriptor.digest)
        for blob in manifest.blobs:
            if self._transfer.holds(blob.digest, blob.size):
                self._blobs[blob.digest] = blob.size
            else:
                self._downloads.append(self._pool.submit(self._download, blob))
        return True

    def _take_referrer_list(self, link: _Link, manifest: Manifest) -> list[_Link]:
        if manifest.descriptor.media_type not in INDEX_TYPES:
            return []
        self._note(link, manifest)
        return [_link_to(child, True, link.subject) for child in manifest.children]

    def _note(self, link: _Link, manifest: Manifest) -> None:
        self._blobs[manifest.descriptor.digest] = manifest.descriptor.size
        if link.subject:
            self._referrers.add(Referrer(link.subject, manifest.descriptor, link.tag))

    def _manifest(self, link: _Link) -> Manifest | None:
        try:
            return self._transfer.manifest(link.served, self._sources[:1] if link.optional else self._sources)
        except NotFound:
            if link.optional:
                return None
            raise

    def _download(self, blob: Descriptor) -> None:
        try:
            self._transfer.blob(blob, self._sources[:1] if blob.optional else self._sources)
            self._blobs[blob.digest] = blob.size
        except NotFound:
            if not blob.optional:
                raise
            self._absent.add(blob.digest)

    def _attached(self, finder: ReferrerFinder, subject: str) -> list[_Link]:
        if subject == self._made:
            return []
        attached = finder.attached_to(subject, self._sources[0])
        links = [_link_to(referrer, True, subject) for referrer in attached.listed]
        links += [_Link(served, True, subject, tag) for tag, served in attached.cosign_tags]
        if attached.list_tag:
            tag, served = attached.list_tag
            links.append(_Link(served, True, subject, tag, is_referrer_list=True))
        if attached.refused:
            self.refused = True
            links += self._carry_over(subject, attached.refused)
        return links

    def _carry_over(self, subject: str, refused: Collection[str | None]) -> Iterator[_Link]:
        """A refusal does not say that they are gone, and a prune would free what this export leaves out."""
        earlier = [referrer for referrer in self._earlier() if referrer.subject == subject]
        lists = (self._stored(referrer.manifest) for referrer in earlier if referrer.tag == list_tag(subject))
        # These never came from the API, and share the fate of their list.
        listed = {child.digest for manifest in lists if manifest for child in manifest.children}
        for referrer in earlier:
            digest, tag = referrer.manifest.digest, referrer.tag
            if tag not in refused or (tag is None and digest in listed):
                continue
            if self._is_whole(referrer.manifest):
                self.carried.add(digest)
                yield _Link(Served(digest, referrer.manifest.media_type), True, subject, tag, tag == list_tag(subject))
            else:
                self.lost.add(digest)

    def _stored(self, manifest: Descriptor) -> Manifest | None:
        held = self._transfer.holds(manifest.digest, manifest.size)
        return self._manifest(_link_to(manifest, True)) if held else None

    def _is_whole(self, descriptor: Descriptor) -> bool:
        manifest = self._stored(descriptor)
        return (
            manifest is not None
            and all(blob.optional or self._transfer.holds(blob.digest, blob.size) for blob in manifest.blobs)
            and all(child.optional or self._is_whole(child) for child in manifest.children)
        )

    def _each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        # Most levels have one item, which should not queue behind large layers.
        return [work(items[0])] if len(items) == 1 else list(self._pool.map(work, items))


def _link_to(manifest: Descriptor, optional: bool, subject: str | None = None) -> _Link:
    return _Link(Served(manifest.digest, manifest.media_type), optional, subject)
