"""Sends a host all its steps at once, and keeps those that have nothing to do for the action `planned` to skip."""

from __future__ import annotations

import json
from typing import Any

from ..module_utils._base import wire
from ..module_utils._cluster.plan import STEPS, rehearsed
from ..plugin_utils import _changes
from ..plugin_utils._planning import REHEARSAL, PlanningAction, Result


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        facts, before, settled = self.variables["ansible_facts"], _changes.count(), {}
        # An empty host is changed by the very first step.
        if facts.get("boatyard_built"):
            site = self.site(self.own_host)
            modules = rehearsed(site, leads=facts["boatyard_lead"] == self.own_host)
            steps = {step: [module, STEPS[step](site)] for step, module in modules.items()}
            # Should it fail, the step that is at fault says why.
            settled = json.loads(
                self.execute("boatyard.kube.rehearsal", {"spec": wire.dumps(steps)}).get("steps", "{}")
            )
        self.remember(REHEARSAL, {"changes": before, "settled": settled})
        return {"changed": False, "settled": sorted(settled)}
