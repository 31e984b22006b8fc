"""Which finished ClusterImageExport objects their own retention and TTL remove."""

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
    # Its time of completion, then whatever orders those of one second.
    completed_at: datetime
    order: str = ""
    # From its retention: how many of its kind to keep.
    keep: int | None = None
    ttl_days: int | None = None


def expired(finished: Iterable[Finished], now: datetime, remove_newest: bool) -> dict[str, str]:
    """The reason by uid, for the objects of one namespace and store.

    An object is judged by its own limits, so that no other can shorten its life.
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
