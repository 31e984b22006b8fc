"""Which exports are to go. Pure: retention.py does the deleting."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, NamedTuple

from .._base import values
from .._base.errors import Problems
from .store.record import COMPLETED, EXPORT_ID, Record, UnreadableRecord

RETENTION_OPTIONS: dict[str, Any] = {
    "retention": {
        "type": "dict",
        "options": {
            "max_successful": {"type": "int", "default": 3, "aliases": ["maxSuccessful"]},
            "max_failed": {"type": "int", "default": 1, "aliases": ["maxFailed"]},
        },
    },
    "ttl_days_after_finished": {"type": "int", "aliases": ["ttlDaysAfterFinished"]},
    "remove_newest_good": {"type": "bool", "default": False},
}
_DAY = 86400


@dataclass(frozen=True)
class Policy:
    """None means no limit."""

    max_successful: int | None = None
    max_failed: int | None = None
    ttl_days: int | None = None
    # Ids that are due whatever their age and rank.
    exports: frozenset[str] = frozenset()
    remove_newest_good: bool = False

    def __bool__(self) -> bool:
        return bool(self.exports) or (self.max_successful, self.max_failed, self.ttl_days) != (None, None, None)


class Verdict(NamedTuple):
    record: Record
    due: bool
    # Why it stays even if it is due.
    protection: str | None


def parse_policy(params: Mapping[str, Any]) -> Policy:
    problems = Problems()
    limits: dict[str, Any] = {}
    if (retention := params.get("retention")) is not None:
        for name, spec in RETENTION_OPTIONS["retention"]["options"].items():
            given = (retention.get(spelling) for spelling in (name, *spec["aliases"]))
            with problems.about(f"retention.{name}"):
                limits[name] = values.integer(next((value for value in given if value is not None), spec["default"]))
    if not values.is_unset(params.get("ttl_days_after_finished")):
        with problems.about("ttl_days_after_finished"):
            limits["ttl_days"] = values.integer(params["ttl_days_after_finished"], low=1)
    exports = frozenset(str(export_id).strip() for export_id in params.get("exports") or ())
    for export_id in sorted(exports):
        if not EXPORT_ID.fullmatch(export_id):
            problems.add(f"exports: {export_id!r} is not the id of an export; image_export_info lists them")
    problems.raise_if_any()
    return Policy(**limits, exports=exports, remove_newest_good=bool(params.get("remove_newest_good")))


def judge(newest_first: Iterable[Record], policy: Policy, pins: Mapping[str, str], now: float) -> Iterator[Verdict]:
    """An export that is named for removal takes no place in the count, unless it is protected."""
    newer: Counter[bool] = Counter()
    names_with_good = set()
    for record in newest_first:
        good = record.progress == COMPLETED
        protection = pinned_by(record.id, pins)
        if good and record.name not in names_with_good and not policy.remove_newest_good:
            names_with_good.add(record.name)
            protection = protection or f"it is the newest good export of {record.name}; see remove_newest_good"
        limit = policy.max_successful if good else policy.max_failed
        named = record.id in policy.exports
        due = named or (limit is not None and newer[good] >= limit) or _expired(record, policy, now)
        if protection or not named:
            newer[good] += 1
        yield Verdict(record, due, protection)


def pinned_by(export_id: str, pins: Mapping[str, str]) -> str | None:
    owners = sorted(owner for owner, pinned in pins.items() if pinned == export_id)
    return f"it is pinned by {', '.join(owners)}" if owners else None


def _expired(record: Record, policy: Policy, now: float) -> bool:
    # An export in check mode has no time yet.
    if policy.ttl_days is None or not record.completed_at:
        return False
    try:
        finished = datetime.strptime(record.completed_at, "%Y-%m-%dT%H:%M:%SZ").replace(tzinfo=timezone.utc)
    except (ValueError, TypeError) as error:
        raise UnreadableRecord(f"the record of export {record.id} is damaged: {error}") from error
    return now - finished.timestamp() >= policy.ttl_days * _DAY
