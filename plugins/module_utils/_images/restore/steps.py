"""The manifests of an image, in an order that a registry accepts: each after those that it lists."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._oci.digests import algorithm_of
from ..._oci.errors import ImageError
from ..._oci.manifest import Descriptor
from ..._store.record import Content
from ..registry.referrers import list_tag
from .naming import TargetImage
from .source import Source, Stored


@dataclass(frozen=True)
class Step:
    # The name is a tag, or the manifest's digest.
    name: str
    stored: Stored
    blobs: tuple[Descriptor, ...]


@dataclass
class Attachments:
    """What belongs in the referrers list of one subject."""

    referrers: list[Stored] = field(default_factory=list)
    saved_list: Stored | None = None


@dataclass
class Steps:
    """The image is pushed before its referrers, so that it can run even if they fail."""

    placed: TargetImage
    image: list[Step] = field(default_factory=list)
    referrers: list[Step] = field(default_factory=list)
    lists: dict[str, Attachments] = field(default_factory=dict)
    # This is the error that ended the list of steps early.
    error: ImageError | None = None


def steps_for(placed: TargetImage, source: Source) -> Steps:
    steps, content = Steps(placed), placed.image.content
    try:
        steps.image = list(_tree(content.manifest, placed.target.tag, content, source, set()))
        for referrer in content.referrers:
            stored = source.manifest(referrer.manifest)
            if referrer.tag == list_tag(referrer.subject):
                steps.lists.setdefault(referrer.subject, Attachments()).saved_list = stored
                continue
            steps.referrers += list(_tree(referrer.manifest, referrer.tag, content, source, set()))
            if referrer.tag is None:
                steps.lists.setdefault(referrer.subject, Attachments()).referrers.append(stored)
    except ImageError as error:
        steps.error = error
    return steps


def _tree(root: Descriptor, tag: str | None, content: Content, source: Source, seen: set[str]) -> Iterator[Step]:
    seen.add(root.digest)
    stored = source.manifest(root)
    for child in stored.manifest.children:
        if child.digest in content.blobs and child.digest not in seen:
            yield from _tree(child, None, content, source, seen)
    blobs = tuple(blob for blob in stored.manifest.blobs if blob.digest in content.blobs)
    # A manifest that is pushed by its tag is filed under its sha256 digest too.
    if tag is None or algorithm_of(root.digest) != "sha256":
        yield Step(root.digest, stored, blobs)
    if tag:
        yield Step(tag, stored, blobs)
