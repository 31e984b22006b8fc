"""Lets the hosts of one task restart one at a time, and ends the rollout at the first that fails."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable
from typing import Any

from ansible import constants

from ..module_utils._base.errors import Failure


def in_turn(task: str, host: str, action: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    # Ansible makes this folder for each run, and all its workers share it.
    path = os.path.join(constants.DEFAULT_LOCAL_TMP, f"turn-{task}")  # type: ignore[attr-defined]
    with open(path, "a+", encoding="utf-8") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        turn.seek(0)
        if failed := turn.read():
            raise Failure(f"left as it is, since the rollout stopped at {failed}")
        turn.write(host)
        turn.flush()
        result = action()
        if not result.get("failed"):
            turn.truncate(0)
        return result
