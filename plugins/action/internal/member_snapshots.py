"""Lists an etcd host's snapshots, and keeps the list for the plan of a restore."""

from __future__ import annotations

import json
from typing import Any

from ...module_utils._base.errors import Problems
from ...plugin_utils._planning import PlanningAction, Result
from ...plugin_utils._snapshot_restore import LISTING, MODULE


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        # The plan reports the problems of all hosts' variables.
        settings = self.settings(self.own_host, Problems())
        if self.own_host not in settings.etcd_hosts:
            return {"changed": False, "names": []}
        folder = settings.etcd.snapshot_dir
        snapshots = json.loads(self.require(MODULE, {"folder": folder})["snapshots"])
        self.remember(LISTING, {"folder": folder, "snapshots": snapshots})
        return {"changed": False, "names": [item["name"] for item in snapshots]}
