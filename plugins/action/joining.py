"""Spares a cluster that has never had joining the round trip to its control planes."""

from __future__ import annotations

from typing import Any

from ..module_utils._cluster.components import joining
from ..plugin_utils._planning import PlanningAction, Result


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        site = self.site(self.target_host)
        site.require_control_plane()
        if joining.is_untouched(site):
            return {"changed": False, "actions": [], "paths": []}
        return self.execute("boatyard.kube.joining", {**joining.STEPS["joining"](site), **args})
