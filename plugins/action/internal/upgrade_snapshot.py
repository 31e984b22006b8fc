"""Has an etcd member take the snapshot that the upgrade's check asked for."""

from __future__ import annotations

from typing import Any

from ...module_utils._operations.upgrade.checks import UpgradeOptions
from ...plugin_utils._inspecting import SNAPSHOT, InspectingAction
from ...plugin_utils._planning import Result


class ActionModule(InspectingAction):
    def act(self, args: dict[str, Any]) -> Result:
        label = self.recall(self.own_host, SNAPSHOT)
        if not label or not self.context(self.own_host).member.etcd:
            return {"changed": False, "skipped": True}
        keep = self.options(UpgradeOptions, "upgrade_").snapshots
        return self.execute("boatyard.kube.internal.upgrade_snapshot", {"label": label, "keep": keep})
