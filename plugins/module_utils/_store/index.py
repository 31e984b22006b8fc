"""index.json, which is derived from the records so that other tools can read the store."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from .._oci.digests import digest_of
from .._oci.manifest import OCI_INDEX, Descriptor
from .._oci.reference import parse_reference
from .record import Record, SavedImage

# This annotation marks the index as ours, and shows whether it is current without any record being read.
_RECORDS_ANNOTATION = "kube.boatyard.records"


def derive_index(newest_first: Iterable[Record]) -> bytes:
    named: dict[str, Descriptor] = {}
    export_ids = []
    for record in newest_first:
        export_ids.append(record.id)
        for image in record.images:
            for name, manifest in names_of(image):
                named.setdefault(name, manifest)
    manifests = [
        {
            "mediaType": manifest.media_type,
            "digest": manifest.digest,
            "size": manifest.size,
            "annotations": {"org.opencontainers.image.ref.name": name, "io.containerd.image.name": name},
        }
        for name, manifest in sorted(named.items())
    ]
    annotations = {_RECORDS_ANNOTATION: fingerprint(export_ids)}
    index = {"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": manifests, "annotations": annotations}
    return json.dumps(index, separators=(",", ":")).encode() + b"\n"


def names_of(image: SavedImage) -> Iterator[tuple[str, Descriptor]]:
    reference, manifest = parse_reference(image.reference), image.content.manifest
    yield f"{reference.repository}@{manifest.digest}", manifest
    if image.holds_tag:
        yield f"{reference.repository}:{reference.tag}", manifest
    for referrer in image.content.referrers:
        yield f"{reference.repository}@{referrer.manifest.digest}", referrer.manifest
        if referrer.tag:
            yield f"{reference.repository}:{referrer.tag}", referrer.manifest


def fingerprint(newest_first: Iterable[str]) -> str:
    """The order matters, because it decides which digest a tag names."""
    return digest_of("\n".join(reversed(list(newest_first))).encode())


def fingerprint_in(index: bytes | None) -> str | None:
    try:
        return str(json.loads(index or b"")["annotations"][_RECORDS_ANNOTATION])
    except (ValueError, KeyError, TypeError):
        return None
