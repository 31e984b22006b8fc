"""Runs a module as usual, for a role that has no other action to warn of its misspelt variables."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import normal

from ..plugin_utils._typos import warn_of_typos


class ActionModule(normal.ActionModule):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        warn_of_typos(task_vars or {})
        return dict(super().run(tmp, task_vars))
