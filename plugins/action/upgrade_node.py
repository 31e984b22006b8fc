"""Drains or reopens the task's own node through the control plane that the task is delegated to."""

from __future__ import annotations

from typing import Any

from ..module_utils._base import wire
from ..module_utils._upgrade.checks import disturbs_pods
from ..module_utils._upgrade.node import Request
from ..module_utils._upgrade.options import UpgradeOptions
from ..plugin_utils._inspecting import InspectingAction
from ..plugin_utils._planning import Result


class ActionModule(InspectingAction):
    def act(self, args: dict[str, Any]) -> Result:
        options, site = self.options(UpgradeOptions, "upgrade_"), self.site(self.own_host)
        reading, member = self.reading_of(self.own_host), site.member
        drains = options.drain and reading and reading.inspection and disturbs_pods(reading.inspection)
        if not (member.node and member.registers) or (args.get("state") == "drained" and not drains):
            return {"changed": False, "skipped": True}
        access, kubelet = self.site(self.target_host).admin_access, str(site.settings.kubelet_version)
        request = Request(access, member.name, kubelet, options.drain_timeout, options.drain_force)
        return self.execute("boatyard.kube.upgrade_node", {**args, "spec": wire.dumps(request)})
