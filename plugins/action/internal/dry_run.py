"""Checks all of a host's steps in one call, and records those with nothing to do, which the action `planned` skips."""

from __future__ import annotations

import json
from typing import Any

from ...module_utils._base import codec
from ...module_utils._cluster.plan import STEPS, dry_run_steps
from ...plugin_utils import _run_state
from ...plugin_utils._planning import DRY_RUN, PlanningAction, Result


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        facts, before, settled = self.variables["ansible_facts"], _run_state.count_changes(), {}
        # The dry run is useless on an empty host, because the first step changes it.
        if facts.get("boatyard_built"):
            context = self.context(self.own_host)
            modules = dry_run_steps(context, is_primary=facts["boatyard_lead"] == self.own_host)
            steps = {step: [module, STEPS[step](context)] for step, module in modules.items()}
            result = self.execute("boatyard.kube.internal.dry_run", {"spec": codec.dumps(steps)})
            # A failure is ignored here, because the step at fault reports it when it runs.
            settled = json.loads(result.get("steps", "{}"))
        self.remember(DRY_RUN, {"changes": before, "settled": settled})
        return {"changed": False, "settled": sorted(settled)}
