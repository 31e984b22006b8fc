"""Reads one host and its variables. Problems are kept for the preflight task, which reports those of all hosts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._base import codec
from ...module_utils._base.errors import Problems
from ...module_utils._cluster import kubespray
from ...module_utils._cluster.preflight import NO_CONTROL_PLANE
from ...module_utils._components.common.context import HostState
from ...module_utils._components.common.settings import Settings
from ...plugin_utils._planning import HOST_STATE, READING, PlanningAction, Reading, Result
from ...plugin_utils._typos import warn_of_typos


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        problems = Problems()
        settings = self.settings(self.target_host, problems)
        if args.get("again"):
            return self._check_again(settings, problems)
        warn_of_typos(self.variables)
        if settings.kube.control_plane_hosts:
            try:
                facts, reading = self.read_host(self.target_host, settings)
            except AnsibleConnectionFailure as error:
                # Even with ignore_unreachable, Ansible would end a run_once task's play, and drop a loop's facts.
                if not args.get("optional"):
                    raise
                self._display.warning(f"{self.target_host} cannot be reached: {error.message}")
                return {"changed": False, "reached": False}
            self.remember(READING, reading)
            host_state = self.check_host(self.target_host, settings, facts, reading, problems)
        else:
            host_state = HostState([NO_CONTROL_PLANE, *problems.found])
        if self.target_host == self.own_host:
            host_state = replace(host_state, ignored=kubespray.ignored(self.variables))
        self.remember(HOST_STATE, host_state)
        needed = {*settings.kube.control_plane_hosts, *settings.etcd_hosts}
        return {
            "changed": False,
            "reached": True,
            "runs": [part for part in ("control_plane", "etcd", "node") if getattr(host_state.member, part, None)],
            "needed": sorted(needed),
            "left_out": sorted(needed.difference(self.variables["ansible_play_hosts_all"])),
        }

    def _check_again(self, settings: Settings, problems: Problems) -> Result:
        host = self.target_host
        known, reading = self.state_of(host), self.recall(host, READING)
        if known and known.facts and reading:
            checked = self.check_host(host, settings, known.facts, codec.build(Reading, reading), problems)
            self.remember(HOST_STATE, replace(checked, ignored=known.ignored))
        return {"changed": False}
