"""Checks all of a host's steps in one call, and records those with nothing to do, which the action `steps` skips."""

from __future__ import annotations

from typing import Any

from ...plugin_utils._planning import Result
from ...plugin_utils._steps import StepAction


class ActionModule(StepAction):
    def act(self, args: dict[str, Any]) -> Result:
        return {"changed": False, "settled": self.dry_run()}
