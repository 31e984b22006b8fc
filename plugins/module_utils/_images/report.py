"""What a run tells its user: the module's result and a table."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .._base.errors import Failure
from .store.record import FailedImage, Record, SavedImage, encode_users

_SHORT_DIGEST = len("sha256:") + 12


@dataclass(frozen=True)
class Report:
    # In check mode, one that is not in the store yet has no id.
    record: Record
    changed: bool
    fetched: Mapping[str, int]
    # The reference and digest of each image that comes from an earlier export.
    kept: Collection[tuple[str, str]]

    def result(self) -> dict[str, Any]:
        """Raises, with the result attached, if an image failed."""
        record = self.record
        images = [*map(self._saved, record.images), *map(_failed, record.failures)]
        export = {
            "id": record.id or None,
            "name": record.name,
            "progress": record.progress,
            "total_images": len(images),
            "completed_images": len(record.images),
            "completed_at": record.completed_at or None,
            "size": sum(record.blobs.values()),
            "bytes_transferred": sum(self.fetched.values()),
            "images": sorted(images, key=lambda image: image["reference"]),
        }
        result = {"changed": self.changed, "export": export, "table": _table(export)}
        if record.failures:
            causes = "".join(f"\n- {failure.reference}: {failure.error}" for failure in record.failures)
            raise Failure(f"{len(record.failures)} of {len(images)} images could not be exported:{causes}", **result)
        return result

    def _saved(self, image: SavedImage) -> dict[str, Any]:
        content = image.content
        state = "present" if self.fetched.keys().isdisjoint(content.blobs) else "fetched"
        return {
            "reference": image.reference,
            "digest": content.manifest.digest,
            "state": "kept" if (image.reference, content.manifest.digest) in self.kept else state,
            "size": sum(content.blobs.values()),
            "referrers": sorted({referrer.manifest.digest for referrer in content.referrers}),
            "used_by": encode_users(image.used_by),
            "error": None,
        }


def _failed(image: FailedImage) -> dict[str, Any]:
    return {
        "reference": image.reference,
        "digest": image.digest,
        "state": "failed",
        "size": 0,
        "referrers": [],
        "used_by": encode_users(image.used_by),
        "error": image.error,
    }


def _table(export: Mapping[str, Any]) -> list[str]:
    rows = [("IMAGE", "DIGEST", "SIZE", "STATE", "NAMESPACES")]
    for image in export["images"]:
        namespaces = sorted({user["namespace"] for user in image["used_by"]})
        shown = ",".join(namespaces[:3]) + (f",+{len(namespaces) - 3}" if len(namespaces) > 3 else "")
        name, digest = image["reference"].partition("@")[0], (image["digest"] or "-")[:_SHORT_DIGEST]
        rows.append((name, digest, _readable(image["size"]), image["state"], shown or "-"))
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    summary = (
        f"{export['progress']} {export['id'] or '(check mode)'}: "
        f"{export['completed_images']} of {export['total_images']} images, "
        f"{_readable(export['size'])}, {_readable(export['bytes_transferred'])} transferred"
    )
    return [*lines, summary]


def _readable(size: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"
