"""The fallback tag, which lists a manifest's referrers in a registry that lacks the referrers API."""

from __future__ import annotations

import json
from typing import Any

from ..._oci.digests import digest_of
from ..._oci.errors import ImageError, NotFound
from ..._oci.manifest import INDEX_TYPES, OCI_INDEX, parse_manifest
from ..registry.referrers import list_tag
from .source import Stored
from .steps import Attachments
from .target import Target


def list_to_push(target: Target, subject: str, attachments: Attachments) -> Stored | None:
    """Returns the index to push under the tag, or None if none is needed. Entries that others added are kept."""
    saved = attachments.saved_list
    if saved is None and target.reader.referrers(subject) is not None:
        return None
    current = _current_list(target, subject)
    present, described = _entries(current), _entries(saved)
    wanted = {stored.digest: described.get(stored.digest) or _entry(stored) for stored in attachments.referrers}
    if wanted.keys() <= present.keys() and (current or described or not saved):
        return None
    merged = {**wanted, **present}
    if saved and merged.keys() == described.keys():
        return saved
    index = {"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": list(merged.values())}
    content = json.dumps(index, separators=(",", ":")).encode()
    return Stored(parse_manifest(content, digest_of(content)), content)


def _current_list(target: Target, subject: str) -> Stored | None:
    try:
        served = target.reader.manifest(list_tag(subject))
    except NotFound:
        return None
    # GitLab answers this tag with the subject itself.
    if served.digest == subject:
        return None
    content = served.content or b""
    manifest = parse_manifest(content, served.digest, served.content_type)
    if manifest.descriptor.media_type not in INDEX_TYPES:
        raise ImageError(f"the tag {list_tag(subject)} of {target.path} is taken by something other than an index")
    return Stored(manifest, content)


def _entries(index: Stored | None) -> dict[str, Any]:
    return {entry["digest"]: entry for entry in index.document.get("manifests") or ()} if index else {}


def _entry(referrer: Stored) -> dict[str, Any]:
    document, descriptor = referrer.document, referrer.manifest.descriptor
    entry = {
        "mediaType": descriptor.media_type,
        "digest": descriptor.digest,
        "size": descriptor.size,
        "artifactType": document.get("artifactType") or (document.get("config") or {}).get("mediaType"),
        "annotations": document.get("annotations"),
    }
    return {key: value for key, value in entry.items() if value}
