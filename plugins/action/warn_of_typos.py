"""Runs a module as usual, for a role that has no other action to warn of its misspelt variables."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._typos import warn_of_typos
from . import with_timeout_factor


class ActionModule(with_timeout_factor.ActionModule):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        warn_of_typos(task_vars or {})
        return dict(super().run(tmp, task_vars))
