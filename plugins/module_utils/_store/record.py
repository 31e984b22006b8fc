"""The record of one export. Its format is a promise: docs/reference/formats.md states it.

Readers ignore fields that they do not know, so adding one needs no new FORMAT; changing a meaning does.
"""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from .._base.errors import InvalidInput
from .._base.formatting import RFC3339
from .._oci.digests import is_digest
from .._oci.errors import StoreError
from .._oci.manifest import Descriptor
from .._oci.reference import parse_reference

FORMAT = 1
# A record with a backup has this format, because a reader of format 1 would prune its snapshot.
BACKUP_FORMAT = 2
COMPLETED = "COMPLETED"
FAILED = "FAILED"
EXPORT_ID = re.compile(r"\d{8}T\d{9}Z-[0-9a-f]{8}")
_ID_TIME = "%Y%m%dT%H%M%S%f"


class UnreadableRecord(StoreError):
    """The blobs that the export needs are unknown, so no blob may be deleted."""


class Workload(NamedTuple):
    namespace: str
    kind: str
    name: str


@dataclass(frozen=True)
class Referrer:
    subject: str
    manifest: Descriptor
    tag: str | None = None


@dataclass(frozen=True)
class Content:
    """All that is stored for an image."""

    manifest: Descriptor
    # This has the size of every manifest, configuration and layer, including those of the referrers.
    blobs: Mapping[str, int]
    referrers: tuple[Referrer, ...] = ()
    # These are the optional parts that the registry lists but does not serve.
    absent: tuple[str, ...] = ()
    # If a platform filter made `manifest`, this is the digest of the registry's own index, which is among the blobs.
    source_digest: str | None = None
    platforms: tuple[str, ...] = ()


@dataclass(frozen=True)
class SavedImage:
    reference: str
    content: Content
    # Pods may run one tag as several digests. This is true for the one digest that the tag names in the store.
    holds_tag: bool = False
    used_by: tuple[Workload, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class FailedImage:
    reference: str
    digest: str | None
    error: str
    used_by: tuple[Workload, ...] = ()


@dataclass(frozen=True)
class Backup:
    """The part that makes an export a cluster backup: the encrypted snapshot's blob, and an encrypted envelope."""

    digest: str
    size: int
    envelope: dict[str, Any]


@dataclass(frozen=True)
class Record:
    id: str
    name: str
    started_at: str
    completed_at: str
    images: tuple[SavedImage, ...]
    failures: tuple[FailedImage, ...] = ()
    # These two are the user's own notes.
    created_at: str | None = None
    job_annotations: Mapping[str, str] = field(default_factory=dict)
    # These are the stored blobs of failed images. A prune keeps them, so that the next run need not fetch them again.
    unfinished: Mapping[str, int] = field(default_factory=dict)
    backup: Backup | None = None
    # This is false in records of the first release, which wrote no confirmation when a later run found the same images.
    tracks_confirmations: bool = True
    # This is when a later run last found the same images. The store adds it; it is not in the record's file.
    confirmed_at: str | None = field(default=None, compare=False)

    @property
    def series(self) -> tuple[str, bool]:
        """Backups and other exports are separate series and never replace each other, even under one name."""
        return self.name, self.backup is not None

    @property
    def last_run_at(self) -> str:
        return self.confirmed_at or self.completed_at

    @property
    def progress(self) -> str:
        return FAILED if self.failures else COMPLETED

    @property
    def blobs(self) -> dict[str, int]:
        saved = {digest: size for image in self.images for digest, size in image.content.blobs.items()}
        return {**self.unfinished, **saved, **({self.backup.digest: self.backup.size} if self.backup else {})}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime(RFC3339)


def seconds_of(stamp: str) -> float:
    return datetime.strptime(stamp, RFC3339).replace(tzinfo=timezone.utc).timestamp()


def recorded_seconds(export_id: str, stamp: str) -> float:
    try:
        return seconds_of(stamp)
    except (ValueError, TypeError) as error:
        raise UnreadableRecord(f"the record of export {export_id} is damaged: {error}") from error


def new_id(seconds: float, newest: str | None) -> str:
    """Returns an id that sorts after the newest one in the store, even if the clock has gone back."""
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    if newest:
        previous = datetime.strptime(newest.partition("Z")[0], _ID_TIME).replace(tzinfo=timezone.utc)
        moment = max(moment, previous + timedelta(milliseconds=1))
    return f"{moment.strftime(_ID_TIME)[:-3]}Z-{secrets.token_hex(4)}"


def encode(record: Record) -> bytes:
    document = {
        "format": BACKUP_FORMAT if record.backup else FORMAT,
        "id": record.id,
        "name": record.name,
        "progress": record.progress,
        "started_at": record.started_at,
        "completed_at": record.completed_at,
        **_if_set(created_at=record.created_at, job_annotations=dict(record.job_annotations)),
        **_if_set(tracks_confirmations=record.tracks_confirmations),
        "images": [_encode_image(image) for image in record.images],
        "failures": [
            {"reference": f.reference, "digest": f.digest, "error": f.error, "used_by": encode_users(f.used_by)}
            for f in record.failures
        ],
        **_if_set(unfinished=dict(sorted(record.unfinished.items())), backup=record.backup and asdict(record.backup)),
    }
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def encode_users(workloads: tuple[Workload, ...]) -> list[dict[str, str]]:
    return [workload._asdict() for workload in workloads]


class ImageDecoder:
    """Decodes the images of one record after another. An image that the last record had too is not decoded again."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str], tuple[Any, SavedImage]] = {}

    def decode(self, entries: Any) -> tuple[SavedImage, ...]:
        images, current = [], {}
        for entry in entries:
            key = entry["reference"], entry["digest"]
            known = self._last.get(key)
            current[key] = known if known and known[0] == entry else (entry, _decode_image(entry))
            images.append(current[key][1])
        self._last = current
        return tuple(images)


def decode(content: bytes, export_id: str, images: ImageDecoder | None = None) -> Record:
    try:
        document = json.loads(content)
        if document["format"] not in (FORMAT, BACKUP_FORMAT):
            raise UnreadableRecord(
                f"export {export_id} has format {document['format']}, and this version reads up to {BACKUP_FORMAT}: "
                "upgrade boatyard.kube"
            )
        record = Record(
            id=document["id"],
            name=document["name"],
            started_at=document["started_at"],
            completed_at=document["completed_at"],
            images=(images or ImageDecoder()).decode(document["images"]),
            failures=tuple(
                FailedImage(f["reference"], f["digest"], f["error"], _decode_users(f)) for f in document["failures"]
            ),
            created_at=document.get("created_at"),
            job_annotations=dict(document.get("job_annotations") or {}),
            unfinished=document.get("unfinished") or {},
            backup=_decode_backup(document["backup"]) if document["format"] == BACKUP_FORMAT else None,
            tracks_confirmations=bool(document.get("tracks_confirmations")),
        )
        if not _are_sizes(record.unfinished):
            raise ValueError("its unfinished blobs are malformed")
        if (record.id, record.progress) != (export_id, document["progress"]):
            raise ValueError("its id or its progress contradicts the rest")
    except (ValueError, KeyError, TypeError, AttributeError, InvalidInput) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UnreadableRecord(f"the record of export {export_id} is damaged: {cause}") from error
    return record


def _encode_image(image: SavedImage) -> dict[str, Any]:
    content = image.content
    return {
        "reference": image.reference,
        **_encode_descriptor(content.manifest),
        "holds_tag": image.holds_tag,
        "used_by": encode_users(image.used_by),
        "referrers": [
            {"subject": referrer.subject, **_encode_descriptor(referrer.manifest), "tag": referrer.tag}
            for referrer in content.referrers
        ],
        "blobs": dict(sorted(content.blobs.items())),
        "absent": list(content.absent),
        **_if_set(source_digest=content.source_digest, platforms=content.platforms),
    }


def _decode_image(image: Any) -> SavedImage:
    parse_reference(image["reference"])
    manifest, blobs = _decode_descriptor(image), image["blobs"]
    referrers = tuple(Referrer(r["subject"], _decode_descriptor(r), r["tag"]) for r in image["referrers"])
    if not _are_sizes(blobs) or not {manifest.digest, *(r.manifest.digest for r in referrers)} <= blobs.keys():
        raise ValueError(f"the blobs of {image['reference']} are malformed")
    source_digest, platforms = image.get("source_digest"), tuple(image.get("platforms") or ())
    if source_digest is not None and source_digest not in blobs:
        raise ValueError(f"the source digest of {image['reference']} is not among its blobs")
    content = Content(manifest, blobs, referrers, tuple(image["absent"]), source_digest, platforms)
    return SavedImage(image["reference"], content, image["holds_tag"], _decode_users(image))


def _decode_backup(backup: Any) -> Backup:
    if not _are_sizes({backup["digest"]: backup["size"]}):
        raise ValueError("its snapshot is malformed")
    return Backup(backup["digest"], backup["size"], dict(backup["envelope"]))


def _if_set(**optional: Any) -> dict[str, Any]:
    return {name: value for name, value in optional.items() if value}


def _are_sizes(blobs: Any) -> bool:
    return all(is_digest(digest) and isinstance(size, int) for digest, size in blobs.items())


def _encode_descriptor(descriptor: Descriptor) -> dict[str, Any]:
    return {"digest": descriptor.digest, "media_type": descriptor.media_type, "size": descriptor.size}


def _decode_descriptor(entry: Any) -> Descriptor:
    return Descriptor(entry["media_type"], entry["digest"], entry["size"])


def _decode_users(entry: Any) -> tuple[Workload, ...]:
    return tuple(Workload(user["namespace"], user["kind"], user["name"]) for user in entry["used_by"])
