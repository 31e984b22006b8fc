"""Runs a module with the options that the planner computes for the part named by `plan`."""

from __future__ import annotations

from typing import Any

from ..module_utils._cluster.plan import STEPS
from ..module_utils._cluster.steps import merged
from ..plugin_utils._planning import Result
from ..plugin_utils._run_state import rolling_restart
from ..plugin_utils._steps import StepAction


class ActionModule(StepAction):
    def act(self, args: dict[str, Any]) -> Result:
        module, part = str(self._task.resolved_action), args.pop("plan", None)
        if part is None:
            return self._execute_rolling(module, args)
        context = self.context(self.host_of(part))
        if STEPS[part].is_idle(context):
            return merged([])
        result = self._execute_rolling(module, {**STEPS[part](context), **args})
        if "wanted" in result:
            context = self.with_uploads(context, part, result["wanted"])
            result = self._execute_rolling(module, {**STEPS[part](context), **args})
        self.after(context, result)
        return result

    def _execute_rolling(self, module: str, args: dict[str, Any]) -> Result:
        result = self.execute(module, args)
        if result.get("needs_turn"):
            return rolling_restart(self.task_id, self.own_host, lambda: self.execute(module, {**args, "in_turn": True}))
        return result
