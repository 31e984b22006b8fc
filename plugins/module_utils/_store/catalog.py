"""Lists and verifies the exports of a store. It needs only the store, and writes nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from .._base.errors import Failure, Warn
from .record import COMPLETED, Record, SavedImage, encode_users, recorded_seconds
from .store import Store
from .verification import damaged_blobs

_MAX_LINES = 50


def list_exports(
    store: Store, name: str | None, verify: bool, warn: Warn, max_age: float | None = None, with_images: bool = True
) -> dict[str, Any]:
    """Raises, with the result attached, if `verify` finds damage or a name has no good run in `max_age` seconds."""
    unreadable: list[str] = []
    records = [record for record in store.records(unreadable.append) if not name or record.name == name]
    pins = store.pins(unreadable.append)
    sizes, damage = _sizes(records), {}
    if verify:
        damage = damaged_blobs(store, sizes)
        # No lock is held, so a prune may have removed exports meanwhile. Their missing blobs do not count as damage.
        remaining = set(store.export_ids())
        records = [record for record in records if record.id in remaining]
        sizes = _sizes(records)
        damage = {digest: cause for digest, cause in damage.items() if digest in sizes}
    exports = [_export(record, pins, damage if verify else None) for record in records]
    if with_images:
        # Consecutive records share the objects of their unchanged images, so each is described once.
        saved = {id(image): image for record in records for image in record.images}
        described = {identity: _image(image, damage) for identity, image in saved.items()}
        for export, record in zip(exports, records):
            export["images"] = [described[id(image)] for image in record.images]
    result = {
        "changed": False,
        "exports": exports,
        "last_success": _last_successes(records),
        "size": sum(sizes.values()),
        "pins": pins,
        "damaged_blobs": damage,
        "unreadable": unreadable,
    }
    if not verify:
        for problem in unreadable:
            warn(problem)
    elif damage or unreadable:
        lines = _limited(unreadable) + _affected(records, damage)
        raise Failure("\n- ".join([f"{store.backend.location} is damaged:", *lines]), **result)
    if not records and (verify or max_age is not None):
        wanted = f"export named {name}" if name else "export"
        purpose = " to verify" if verify else ""
        raise Failure(f"{store.backend.location} has no {wanted}{purpose}; check base_path and storage", **result)
    if max_age is not None and (stale := _stale_series(records, max_age, store.backend.now())):
        raise Failure("\n- ".join([f"{store.backend.location} is older than max_age allows:", *stale]), **result)
    return result


def _sizes(records: list[Record]) -> dict[str, int]:
    return {digest: size for record in records for digest, size in record.blobs.items()}


def _export(record: Record, pins: Mapping[str, str], damage: Mapping[str, str] | None) -> dict[str, Any]:
    blobs = record.blobs
    return {
        "id": record.id,
        "name": record.name,
        "is_backup": record.backup is not None,
        "progress": record.progress,
        "total_images": len(record.images) + len(record.failures),
        "completed_images": len(record.images),
        "started_at": record.started_at,
        "completed_at": record.completed_at,
        "confirmed_at": record.confirmed_at,
        "created_at": record.created_at,
        "job_annotations": dict(record.job_annotations),
        "size": sum(blobs.values()),
        "pinned_by": sorted(owner for owner, export_id in pins.items() if export_id == record.id),
        "intact": None if damage is None else damage.keys().isdisjoint(blobs),
        "failures": [{"reference": f.reference, "digest": f.digest, "error": f.error} for f in record.failures],
    }


def _image(image: SavedImage, damage: Mapping[str, str]) -> dict[str, Any]:
    content = image.content
    return {
        "reference": image.reference,
        "digest": content.manifest.digest,
        "size": sum(content.blobs.values()),
        "referrers": sorted({referrer.manifest.digest for referrer in content.referrers}),
        "used_by": encode_users(image.used_by),
        "damaged_blobs": sorted(damage.keys() & content.blobs.keys()),
    }


def _affected(records: list[Record], damage: Mapping[str, str]) -> list[str]:
    exports: dict[str, dict[str, None]] = {}
    for record in records:
        for image in record.images:
            if not damage.keys().isdisjoint(image.content.blobs):
                exports.setdefault(image.reference, {})[record.id] = None
    images = [f"image {reference} is affected, in export {', '.join(ids)}" for reference, ids in exports.items()]
    images += [f"the snapshot of backup {r.id} is lost" for r in records if r.backup and r.backup.digest in damage]
    blobs = [f"blob {digest}: {cause}" for digest, cause in damage.items()]
    remedy = ["run image_export with verify: it fetches the damaged blobs of its images again"] if damage else []
    return _limited(images) + _limited(blobs) + remedy


def _limited(lines: list[str]) -> list[str]:
    more = [f"and {len(lines) - _MAX_LINES} more, which the result lists"] if len(lines) > _MAX_LINES else []
    return lines[:_MAX_LINES] + more


def _last_successes(newest_first: Sequence[Record]) -> dict[str, str | None]:
    found: dict[str, str | None] = dict.fromkeys(sorted({record.name for record in newest_first}))
    found.update({record.name: record.last_run_at for record in reversed(newest_first) if record.progress == COMPLETED})
    return found


def _stale_series(newest_first: Sequence[Record], max_age: float, now: float) -> list[str]:
    """Returns one line for each series without a good run in the last `max_age` seconds."""
    good = {record.series: record for record in reversed(newest_first) if record.progress == COMPLETED}
    lines = []
    for name, is_backup in sorted({record.series for record in newest_first}):
        subject = f"the {'backup' if is_backup else 'export'} {name}"
        if (record := good.get((name, is_backup))) is None:
            lines.append(f"{subject} has had no good run")
            continue
        age = now - recorded_seconds(record.id, record.last_run_at)
        if age > max_age:
            lines.append(f"{subject} last had a good run at {record.last_run_at}, {timedelta(seconds=int(age))} ago")
        elif -age > max_age:
            lines.append(f"{subject} is dated {record.last_run_at}, in the future; check the clocks")
    return lines
