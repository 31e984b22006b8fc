"""Decides which finished ClusterImageExport objects have expired under their own retention and TTL."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class Finished:
    uid: str
    name: str
    good: bool
    # Objects are sorted by their time of completion, and by `order` within one second.
    completed_at: datetime
    order: str = ""
    # The object's retention keeps this many objects with the same outcome, good or failed.
    keep: int | None = None
    ttl_days: int | None = None


def expired(finished: Iterable[Finished], now: datetime, remove_newest: bool) -> dict[str, str]:
    """Maps the uid of each expired object to the reason. The objects are those of one namespace and store.

    Each object is checked against its own limits, so that the limits of another cannot shorten its life.
    """
    reasons = {}
    newer: Counter[bool] = Counter()
    names = set()
    for item in sorted(finished, key=lambda item: (item.completed_at, item.order, item.uid), reverse=True):
        is_newest_good = item.good and item.name not in names
        if item.good:
            names.add(item.name)
        newer[item.good] += 1
        if is_newest_good and not remove_newest:
            continue
        if item.keep is not None and newer[item.good] > item.keep:
            reasons[item.uid] = f"retention keeps {item.keep}"
        elif item.ttl_days is not None and (now - item.completed_at) / timedelta(days=1) >= item.ttl_days:
            reasons[item.uid] = f"its {item.ttl_days} days have passed"
    return reasons
