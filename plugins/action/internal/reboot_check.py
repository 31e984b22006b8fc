"""Checks from what was read of all hosts that their reboots may start."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ...module_utils._base.errors import InvalidInput, Problems
from ...module_utils._operations.reboot import decision
from ...module_utils._operations.reboot.options import RebootOptions
from ...plugin_utils._inspecting import InspectionResult
from ...plugin_utils._planning import Result
from ...plugin_utils._rebooting import RebootingAction


class ActionModule(RebootingAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        options, settings = RebootOptions(), self.settings(self.own_host, Problems())
        # A bad value is among the problems of the host's turn.
        with suppress(InvalidInput):
            options = self.reboot_options()
        playing, hosts = self.variables["ansible_play_hosts"], {}
        for name in sorted({*playing, *settings.kube.control_plane_hosts, *settings.etcd_hosts}):
            found = self.result_of(name) or InspectionResult(errors=["it was not inspected"])
            turn = self.turn_of(name) if name in playing else None
            hosts[name] = decision.Host(self.state_of(name), found.inspection, turn, found.errors)
        decision.check(hosts, options)
        return {"changed": False}
