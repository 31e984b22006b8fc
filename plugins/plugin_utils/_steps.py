"""What the actions that run steps of a host's plan share: the dry run, uploads, and what later tasks must know."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any

from ..module_utils._base import codec
from ..module_utils._base.errors import Failure, InvalidInput, suggestion
from ..module_utils._cluster.plan import STEPS, dry_run_steps
from ..module_utils._components.common.context import HostContext
from ..module_utils._host.artifacts import upload_name
from . import _run_state
from ._planning import CHANGED_AT, DRY_RUN, PENDING, PlanningAction, Result


class StepAction(PlanningAction):
    _new_dry_run: Result | None = None

    def host_of(self, step: str) -> str:
        """Returns the host whose plan has the step."""
        if step not in STEPS:
            raise InvalidInput(f"plan: there is no part {step!r}{suggestion(step, STEPS)}")
        # Signing is delegated to the primary, but the certificates to sign are those of the task's own host.
        return self.own_host if step == "signing" else self.target_host

    def dry_run(self) -> list[str]:
        """Checks all of the host's steps in one call. Records and returns those that have nothing to do."""
        facts, before, settled = self.variables["ansible_facts"], _run_state.count_changes(), {}
        # The dry run is useless on an empty host, because the first step changes it.
        if facts.get("boatyard_built"):
            context = self.context(self.own_host)
            modules = dry_run_steps(context, is_primary=facts["boatyard_lead"] == self.own_host)
            steps = {step: [module, STEPS[step](context)] for step, module in modules.items()}
            result = self.execute("boatyard.kube.internal.dry_run", {"spec": codec.dumps(steps)})
            # A failure is ignored here, because the step at fault reports it when it runs.
            settled = json.loads(result.get("steps", "{}"))
        self._new_dry_run = {"changes": before, "settled": settled}
        self.remember(DRY_RUN, self._new_dry_run)
        return sorted(settled)

    def dry_run_result(self, step: str, options: dict[str, Any]) -> Result | None:
        """Returns the dry run's result if the step had nothing to do then, and no task has changed a host since."""
        # Only a play without the user's own tasks sets this variable, because their changes are not counted.
        found = self.variables.get("__dry_run_done") and (self._new_dry_run or self.recall(self.host_of(step), DRY_RUN))
        if not found or step not in found["settled"] or found["changes"] != _run_state.count_changes():
            return None
        result = dict(found["settled"][step])
        return result if result.pop("authorities", {}).items() <= options.get("authorities", {}).items() else None

    def with_uploads(self, context: HostContext, step: str, sources: list[str]) -> HostContext:
        """Sends the host the files of kube_artifact_dir that it has asked for."""
        folder = os.path.realpath(os.path.expanduser(context.settings.kube.artifact_dir))
        # The host names what it lacks, and must not get to name anything else on the controller.
        planned = STEPS[step](context)["spec"]
        local = {source: f"{folder}/{source}" for source in sources if f'source": "{source}"' in planned}
        missing = [path for path in local.values() if not os.path.isfile(path)]
        if missing:
            raise Failure(f"kube_artifact_dir lacks {', '.join(missing)}")
        return replace(context, uploads=self.upload({upload_name(source): path for source, path in local.items()}))

    def after(self, context: HostContext, result: Result) -> HostContext:
        """Keeps what later steps must know of this result, and returns the context for the next one."""
        if self._task.delegate_to:
            return context
        if "changed_at" in result:
            self.remember(CHANGED_AT, result["changed_at"])
        if self._task.check_mode and result.get("paths"):
            context = replace(context, pending=sorted({*context.pending, *result["paths"]}))
            self.remember(PENDING, context.pending)
        return context
