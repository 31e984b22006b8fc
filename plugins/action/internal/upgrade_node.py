"""Drains or uncordons the task's own node through the control plane that the task is delegated to."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import codec
from ...module_utils._operations.upgrade.checks import UpgradeOptions, disturbs_pods
from ...module_utils._operations.upgrade.node import Request
from ...plugin_utils import _run_state
from ...plugin_utils._inspecting import InspectingAction
from ...plugin_utils._planning import Result


class ActionModule(InspectingAction):
    def act(self, args: dict[str, Any]) -> Result:
        # The trial drain of all nodes at the start is in check mode, and is nobody's turn.
        if args.get("state") == "drained" and not self._task.check_mode:
            _run_state.begin_turn(self.own_host, self.variables["ansible_play_batch"])
        result = self._drain_or_uncordon(args)
        if args.get("state") == "serving" and not result.get("failed"):
            _run_state.end_turn(self.own_host)
        return result

    def _drain_or_uncordon(self, args: dict[str, Any]) -> Result:
        options, context = self.options(UpgradeOptions, "upgrade_"), self.context(self.own_host)
        found, member = self.result_of(self.own_host), context.member
        drains = options.drain and found and found.inspection and disturbs_pods(found.inspection)
        if not (member.node and member.registers) or (args.get("state") == "drained" and not drains):
            return {"changed": False, "skipped": True}
        access, kubelet = self.context(self.target_host).admin_access, str(context.settings.kubelet_version)
        request = Request(access, member.name, kubelet, options.drain_timeout, options.drain_force)
        return self.execute("boatyard.kube.internal.upgrade_node", {**args, "spec": codec.dumps(request)})
