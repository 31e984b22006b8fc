"""Finds what is attached to a manifest: signatures, attestations, SBOMs and the like."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._oci.errors import Denied, NotFound
from ..._oci.manifest import Descriptor, Served
from ..concurrency import Once
from .repository import ReferrersRefused, Repository

_COSIGN_SUFFIXES = (".sig", ".att", ".sbom")


@dataclass
class Referrers:
    listed: list[Descriptor] = field(default_factory=list)
    # Where there is no referrers API, clients keep the list as an index under a tag.
    list_tag: tuple[str, Served] | None = None
    cosign_tags: list[tuple[str, Served]] = field(default_factory=list)
    # The registry refused requests for these tags. None stands for the referrers API.
    refused: set[str | None] = field(default_factory=set)


def list_tag(digest: str) -> str:
    """Returns the fallback tag, under which clients list a manifest's referrers if the registry has no API for it."""
    algorithm, _, encoded = digest.partition(":")
    return f"{algorithm}-{encoded[:64]}"


class ReferrerFinder:
    """Asking for four tags of every manifest is slow, so it lists a repository's tags once where it can."""

    def __init__(self) -> None:
        self._tags: Once[frozenset[str] | None] = Once()
        self._without_api: set[str] = set()

    def attached_to(self, digest: str, repository: Repository) -> Referrers:
        stem, attached = list_tag(digest), Referrers()
        listed = self._listed(digest, repository, attached.refused)
        attached.listed = listed or []
        if listed is None:
            served = self._tagged(stem, repository, attached.refused)
            # GitLab answers this tag with the subject itself.
            if served and served.digest != digest:
                attached.list_tag = (stem, served)
        for suffix in _COSIGN_SUFFIXES:
            if served := self._tagged(stem + suffix, repository, attached.refused):
                attached.cosign_tags.append((stem + suffix, served))
        return attached

    def _listed(self, digest: str, repository: Repository, refused: set[str | None]) -> list[Descriptor] | None:
        try:
            listed = None if repository.url in self._without_api else repository.referrers(digest)
        except ReferrersRefused:
            # The refusal is not remembered, because the next image may have another login.
            refused.add(None)
            return None
        if listed is None:
            self._without_api.add(repository.url)
        return listed

    def _tagged(self, tag: str, repository: Repository, refused: set[str | None]) -> Served | None:
        tags = self._tags.get(repository.url, repository.all_tags)
        if tags is not None and tag not in tags:
            return None
        try:
            return repository.peek_manifest(tag)
        except NotFound:
            return None
        except Denied:
            # Some proxies answer 401 or 403 instead of 404 for a tag that does not exist.
            if tags is None:
                refused.add(tag)
                return None
            raise
