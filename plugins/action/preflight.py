"""Judges all hosts' surveys together."""

from __future__ import annotations

from typing import Any

from ..module_utils._base.errors import Problems
from ..module_utils._cluster.lead import lacking
from ..module_utils._cluster.preflight import check_cluster
from ..plugin_utils._planning import PlanningAction, Result


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        settings = self.settings(self.own_host, Problems())
        playing, control_planes = list(self.variables["ansible_play_hosts"]), settings.kube.control_plane_hosts
        found = {host: self.survey_of(host) for host in {*playing, *control_planes, *settings.etcd_hosts}}
        surveys = {host: survey for host, survey in found.items() if survey}
        lead = check_cluster(settings, surveys, playing, args.get("allow") or [])
        behind = lacking(settings, surveys, lead)
        built = all(survey.facts and survey.facts.components for survey in surveys.values())
        facts = {"boatyard_lead": lead, "boatyard_lack_secrets": behind, "boatyard_built": built}
        return {"changed": False, "ansible_facts": facts}
