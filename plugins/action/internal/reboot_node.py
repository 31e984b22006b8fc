"""Drains, awaits or uncordons the task's own node through the control plane that the task is delegated to."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import codec
from ...module_utils._operations.reboot.node import Request
from ...plugin_utils._planning import Result
from ...plugin_utils._rebooting import BOOT_ID, RebootingAction


class ActionModule(RebootingAction):
    def act(self, args: dict[str, Any]) -> Result:
        options, member = self.reboot_options(), self.context(self.own_host).member
        if not (member.node and member.registers):
            return {"changed": False, "skipped": True}
        state, reading = self.state_of(self.own_host), self.turn_of(self.own_host).reading
        request = Request(
            self.context(self.target_host).admin_access,
            member.name,
            options.drain,
            options.drain_timeout,
            options.drain_force,
            options.wait_for_pods,
            options.timeout,
            self.recall(self.own_host, BOOT_ID) or (reading.boot_id if reading else ""),
            state.check_image if state else "",
        )
        return self.execute("boatyard.kube.internal.reboot_node", {**args, "spec": codec.dumps(request)})
