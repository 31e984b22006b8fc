"""Lifts etcd's alarm NOSPACE, under which it takes no writes. A snapshot carries the alarm into a restored cluster."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from .._base.errors import Failure
from .._base.timeouts import stretched
from .._host import commands

NOSPACE, CORRUPT = "NOSPACE", "CORRUPT"
_TIMEOUT_SECONDS = 600


def in_status(status: dict[str, Any]) -> list[str]:
    """Returns the alarms of the whole cluster, from any member's answer to maintenance/status."""
    return sorted(set(re.findall(r"alarm:(\w+)", " ".join(status.get("errors", [])))))


def free_space(etcdctl: Sequence[str]) -> None:
    """Compacts, defragments the members one at a time, and lifts the alarm. `etcdctl` is a command with flags."""

    def run(*argv: str) -> str:
        limit = f"--command-timeout={stretched(_TIMEOUT_SECONDS):.0f}s"
        return commands.run(*etcdctl, limit, *argv, timeout=6 * _TIMEOUT_SECONDS)

    revision = json.loads(run("endpoint", "status", "-w", "json"))[0]["Status"]["header"]["revision"]
    try:
        run("compaction", "--physical", str(revision))
    except Failure as failure:
        if "has been compacted" not in str(failure):
            raise
    run("defrag", "--cluster")
    run("alarm", "disarm")
    try:
        # Granting a short lease tests a write and leaves nothing behind.
        run("lease", "grant", "2")
    except Failure as failure:
        if "space exceeded" not in str(failure):
            raise
        raise Failure(
            "etcd has the alarm NOSPACE, and its data is over the quota even when compacted and defragmented; "
            "raise quota-backend-bytes in etcd_extra_args, and run this again"
        ) from failure
