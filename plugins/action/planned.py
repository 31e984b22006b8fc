"""Runs a module with the options that the planner computes for the part named by `plan`."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from ..module_utils._base.errors import Failure, InvalidInput, suggestion
from ..module_utils._cluster.plan import STEPS
from ..module_utils._components.common.context import HostContext
from ..module_utils._host.artifacts import upload_name
from ..plugin_utils import _run_state
from ..plugin_utils._planning import CHANGED_AT, DRY_RUN, PENDING, PlanningAction, Result
from ..plugin_utils._run_state import rolling_restart

_NOTHING: Result = {"changed": False, "actions": [], "paths": []}


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        module, part = str(self._task.resolved_action), args.pop("plan", None)
        if part is None:
            return self._execute_rolling(module, args)
        if part not in STEPS:
            raise InvalidInput(f"plan: there is no part {part!r}{suggestion(part, STEPS)}")
        # Signing is delegated to the primary, but the certificates to sign are those of the task's own host.
        host = self.own_host if part == "signing" else self.target_host
        if (known := self._dry_run_result(host, part, args)) is not None:
            return {**_NOTHING, **known}
        context = self.context(host)
        if STEPS[part].is_idle(context):
            return dict(_NOTHING)
        result = self._execute_rolling(module, {**STEPS[part](context), **args})
        if "wanted" in result:
            context = replace(context, uploads=self._upload(context, part, result["wanted"]))
            result = self._execute_rolling(module, {**STEPS[part](context), **args})
        if "changed_at" in result and not self._task.delegate_to:
            self.remember(CHANGED_AT, result["changed_at"])
        if self._task.check_mode and not self._task.delegate_to and result.get("paths"):
            self.remember(PENDING, sorted({*context.pending, *result["paths"]}))
        return result

    def _dry_run_result(self, host: str, part: str, args: dict[str, Any]) -> Result | None:
        """Returns the dry run's result if the step had nothing to do then, and no task has changed a host since."""
        # Only a play without the user's own tasks sets this variable, because their changes are not counted.
        found = self.variables.get("__dry_run_done") and self.recall(host, DRY_RUN)
        if not found or part not in found["settled"] or found["changes"] != _run_state.count_changes():
            return None
        result = dict(found["settled"][part])
        return result if result.pop("authorities", {}).items() <= args.get("authorities", {}).items() else None

    def _execute_rolling(self, module: str, args: dict[str, Any]) -> Result:
        result = self.execute(module, args)
        if result.get("needs_turn"):
            return rolling_restart(self.task_id, self.own_host, lambda: self.execute(module, {**args, "in_turn": True}))
        return result

    def _upload(self, context: HostContext, part: str, sources: list[str]) -> str:
        folder = os.path.realpath(os.path.expanduser(context.settings.kube.artifact_dir))
        # The host names what it lacks, and must not get to name anything else on the controller.
        planned = STEPS[part](context)["spec"]
        local = {source: f"{folder}/{source}" for source in sources if f'source": "{source}"' in planned}
        missing = [path for path in local.values() if not os.path.isfile(path)]
        if missing:
            raise Failure(f"kube_artifact_dir lacks {', '.join(missing)}")
        return self.upload({upload_name(source): path for source, path in local.items()})
