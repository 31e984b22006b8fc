"""Reads one host and its variables. Problems are kept for the preflight task, which reports those of all hosts."""

from __future__ import annotations

from typing import Any

from ..module_utils._base.errors import Problems
from ..module_utils._cluster.preflight import NO_CONTROL_PLANE
from ..module_utils._cluster.site import Survey
from ..plugin_utils._planning import SURVEY, PlanningAction, Result


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        problems = Problems()
        settings = self.settings(self.target_host, problems)
        if settings.kube.control_plane_hosts:
            self.remember(SURVEY, self.take_survey(self.target_host, settings, problems))
        else:
            self.remember(SURVEY, Survey([NO_CONTROL_PLANE, *problems.found]))
        needed = {*settings.kube.control_plane_hosts, *settings.etcd_hosts}
        return {"changed": False, "left_out": sorted(needed.difference(self.variables["ansible_play_hosts_all"]))}
