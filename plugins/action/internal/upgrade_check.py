"""Checks from the inspections of all hosts that an upgrade may start."""

from __future__ import annotations

from typing import Any

from ...module_utils._base.errors import InvalidInput, Problems
from ...module_utils._operations.status import inspection
from ...module_utils._operations.upgrade import checks
from ...module_utils._operations.upgrade.checks import UpgradeOptions
from ...module_utils._pki.rotation.rotation_record import DONE
from ...plugin_utils._inspecting import SNAPSHOT, InspectingAction
from ...plugin_utils._planning import Result


class ActionModule(InspectingAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        options, settings = self.options(UpgradeOptions, "upgrade_"), self.settings(self.own_host, Problems())
        play_hosts = self.variables["ansible_play_hosts"]
        core = {*settings.kube.control_plane_hosts, *settings.etcd_hosts}
        host_states = {host: host_state for host in sorted({*play_hosts, *core}) if (host_state := self.state_of(host))}
        results = {host: found for host in host_states if (found := self.result_of(host))}
        if errors := [f"{host}: {error}" for host, found in results.items() for error in found.errors]:
            raise InvalidInput(*errors)
        inspections = {host: found.inspection for host, found in results.items() if found.inspection}
        names = {host: host_state.member.name for host, host_state in host_states.items() if host_state.member}
        rotating = any(host_state.pki.phase != DONE for host_state in host_states.values())
        upgrade = checks.Upgrade(settings.kube.version, inspections, play_hosts, core, names, rotating)
        checks.check(upgrade, options.ignore_health, bool(args.get("nodes_only")))
        if inspection.registered(inspections) is None:
            self._display.warning("no API server answers, so the versions of nodes outside this run are not checked")
        if not settings.etcd_hosts:
            self._display.warning("etcd is not this inventory's (apiserver_etcd_servers), so no snapshot is taken")
        self.remember(SNAPSHOT, checks.snapshot_label(inspections))
        return {"changed": False}
