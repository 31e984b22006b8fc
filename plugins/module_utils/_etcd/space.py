"""How full a member's database is, and what helps."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._base import values
from .._base.errors import InvalidInput
from .._base.formatting import readable_size
from .client import Etcd

MIB = 1 << 20
WARNING_PERCENT, PROBLEM_PERCENT = 70, 90
SMALLEST_QUOTA = 16 * MIB
_UNITS = {"": 1, "ki": 1 << 10, "mi": MIB, "gi": 1 << 30, "k": 10**3, "m": 10**6, "g": 10**9}


@dataclass(frozen=True)
class Usage:
    # etcd compares `size` with the quota. Compacting lowers only `in_use`, and defragmenting brings `size` down to it.
    size: int = 0
    in_use: int = 0
    # This is 0 for a member that has no quota.
    quota: int = 0

    @property
    def percent(self) -> int:
        return self.size * 100 // self.quota if self.quota else 0

    @property
    def has_room(self) -> bool:
        """A refused write may leave the size just under the quota, so some more writes must fit."""
        return not self.quota or self.size + self._capped(16 * MIB) <= self.quota

    @property
    def is_worth_defragmenting(self) -> bool:
        return self.size - self.in_use >= max(self.size // 10, self._capped(32 * MIB))

    @property
    def defragmented(self) -> Usage:
        return Usage(self.in_use, self.in_use, self.quota)

    @property
    def larger_quota(self) -> str:
        """A value for etcd_quota: the first power of two that the database would fill to less than two thirds."""
        size = max(1 << (max(self.size, self.quota) * 3 // 2).bit_length(), SMALLEST_QUOTA)
        return f"{size >> 30}GiB" if size >> 30 else f"{size >> 20}MiB"

    def _capped(self, amount: int) -> int:
        return min(amount, self.quota // 20) if self.quota else amount


def usage_of(member: Etcd) -> Usage:
    # Only the metrics have the quota in etcd 3.5. A negative one turns it off.
    status, quota = member.status(), member.metric("etcd_server_quota_backend_bytes")
    return Usage(int(status["dbSize"]), int(status["dbSizeInUse"]), max(int(quota), 0))


def warning(usage: Usage) -> str:
    """Returns what to tell of a database that nears its quota, or ""."""
    if usage.percent < WARNING_PERCENT:
        return ""
    found = f"etcd's database is at {usage.percent}% of its quota of {readable_size(usage.quota)}"
    if usage.is_worth_defragmenting and usage.defragmented.percent < WARNING_PERCENT:
        return f"{found}, and much of it is free space; run boatyard.kube.defragment"
    return (
        f"{found}; delete objects and run boatyard.kube.defragment, "
        f"or set etcd_quota to {usage.larger_quota} and run boatyard.kube.bootstrap"
    )


def read_quota(value: object) -> int:
    found = re.fullmatch(r"([0-9]{1,13}(?:\.[0-9]{1,3})?) ?([kmg]i?|)b?", str(values.plain(value)).strip().lower())
    if not found:
        raise InvalidInput(f"{value!r} is not a size such as 4GiB, 512MiB or a number of bytes")
    quota = int(float(found[1]) * _UNITS[found[2]])
    if not SMALLEST_QUOTA <= quota <= 1 << 40:
        raise InvalidInput(f"{value!r} is {quota} bytes; give from 16MiB to 1024GiB, with its unit")
    return quota
