"""etcd's alarms. Under NOSPACE it takes no writes, and a snapshot carries that alarm into a restored cluster."""

from __future__ import annotations

import re
from typing import Any

from .client import Etcd

NOSPACE, CORRUPT = "NOSPACE", "CORRUPT"


def in_status(status: dict[str, Any]) -> list[str]:
    """Returns the alarms of the whole cluster, from any member's answer to maintenance/status."""
    return sorted(set(re.findall(r"alarm:(\w+)", " ".join(status.get("errors", [])))))


def lift_nospace(member: Etcd) -> None:
    """Lifts it for each member that raised it. `etcdctl alarm disarm` would lift CORRUPT too."""
    for alarm in member.ask("maintenance/alarm", {"action": "GET"}).get("alarms", []):
        if alarm["alarm"] == NOSPACE:
            member.ask("maintenance/alarm", {**alarm, "action": "DEACTIVATE"})
