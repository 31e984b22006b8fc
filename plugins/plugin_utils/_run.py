"""Tells this run's facts from those that a fact cache has kept of an earlier one."""

from __future__ import annotations

import hashlib
import multiprocessing
from collections.abc import Mapping
from typing import Any

_MARK = "boatyard_run"


def run_id() -> str:
    # Random for each ansible-playbook process, and inherited by its workers.
    return hashlib.sha256(multiprocessing.current_process().authkey).hexdigest()[:16]


def of_this_run(**facts: Any) -> dict[str, Any]:
    return {**facts, _MARK: run_id()}


def are_current(facts: Mapping[str, Any]) -> bool:
    return bool(facts.get(_MARK) == run_id())
