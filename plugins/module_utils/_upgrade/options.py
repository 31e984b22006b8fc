"""The variables of the role upgrade."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._base.errors import InvalidInput
from .._base.options import BOOLEAN, DURATION, Kind, number, option


def _batch(value: object) -> str:
    if not re.fullmatch(r"[1-9][0-9]*|(?:[1-9][0-9]?|100)%", str(value)):
        raise InvalidInput(f"{value!r} is neither a count such as 2 nor a percentage such as 25%")
    return str(value)


@dataclass(frozen=True)
class UpgradeOptions:
    batch: str = option(Kind(_batch, {"type": "raw"}), 1, "How many workers move at a time, or a percentage of them.")
    drain: bool = option(BOOLEAN, True, "Whether a node is drained before it gets a new kubelet, containerd or runc.")
    drain_timeout: float = option(DURATION, "10m", "How long a node's pods may take to leave.")
    drain_force: bool = option(BOOLEAN, False, "Whether to evict pods that no controller would start again.")
    # An upgrade that is resumed after etcd has moved takes a second one, which must not displace the first.
    snapshots: int = option(number(2, 100), 3, "How many snapshots each etcd member keeps.")
    ignore_health: bool = option(BOOLEAN, False, "Whether to start although units, etcd or nodes are unhealthy.")
