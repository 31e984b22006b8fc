"""Parses a manifest to find what it points to. The manifest's bytes are never rewritten."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from .digests import is_digest
from .errors import ImageError

OCI_INDEX = "application/vnd.oci.image.index.v1+json"
OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
DOCKER_LIST = "application/vnd.docker.distribution.manifest.list.v2+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
INDEX_TYPES = (OCI_INDEX, DOCKER_LIST)
MANIFEST_TYPES = (*INDEX_TYPES, OCI_MANIFEST, DOCKER_MANIFEST, "application/vnd.oci.artifact.manifest.v1+json")

MAX_MANIFEST_SIZE = 4 * 2**20


@dataclass(frozen=True)
class Descriptor:
    media_type: str
    digest: str
    size: int
    # Foreign layers and attestations are often listed but not served, and the image runs without them.
    optional: bool = False


@dataclass(frozen=True)
class Manifest:
    descriptor: Descriptor
    children: tuple[Descriptor, ...]
    blobs: tuple[Descriptor, ...]
    # Only an index keeps its bytes, because the platform filter needs them.
    content: bytes = field(default=b"", repr=False, compare=False)


@dataclass(frozen=True)
class Served:
    """A manifest as a registry served it. `content` is None if only its headers were requested."""

    digest: str
    content_type: str
    content: bytes | None = field(default=None, repr=False)


def parse_manifest(content: bytes, digest: str, content_type: str = "") -> Manifest:
    """`content_type` comes from the registry or the parent index, because a manifest need not state its own type."""
    try:
        document = json.loads(content)
        if document.get("schemaVersion") == 1:
            raise ImageError(f"{digest} is a Docker schema 1 manifest, which runtimes have dropped: push it again")
        if not {"manifests", "config", "layers", "blobs"} & document.keys():
            raise ValueError("it lists neither manifests nor layers")
        entries = [_descriptor(entry) for entry in document.get("manifests") or ()]
        config = [document["config"]] if document.get("config") else []
        blobs = [_descriptor(e) for e in (*config, *(document.get("layers") or ()), *(document.get("blobs") or ()))]
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ImageError(f"{digest} is not a manifest: {error}") from error
    if content_type not in MANIFEST_TYPES:
        content_type = OCI_INDEX if "manifests" in document else OCI_MANIFEST
    return Manifest(
        Descriptor(str(document.get("mediaType") or content_type), digest, len(content)),
        children=tuple(entry for entry in entries if _is_manifest(entry)),
        # Build caches list layers directly in an index.
        blobs=(*blobs, *(entry for entry in entries if not _is_manifest(entry))),
        content=content if entries else b"",
    )


def _is_manifest(entry: Descriptor) -> bool:
    return entry.media_type in ("", *MANIFEST_TYPES) or ".manifest." in entry.media_type


def _descriptor(entry: Any) -> Descriptor:
    digest, size = entry.get("digest"), entry.get("size")
    if not is_digest(digest):
        raise ValueError(f"{str(digest)[:150]!r} is not a sha256 or sha512 digest")
    if type(size) is not int or size < 0:
        raise ValueError(f"the size of {digest} is not a number of bytes")
    attestation = (entry.get("annotations") or {}).get("vnd.docker.reference.type") == "attestation-manifest"
    return Descriptor(str(entry.get("mediaType") or ""), digest, size, attestation or bool(entry.get("urls")))
