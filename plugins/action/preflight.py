"""Judges all hosts' surveys together."""

from __future__ import annotations

from typing import Any

from ..module_utils._base.errors import InvalidInput, Problems
from ..module_utils._cluster import kubespray_equivalents
from ..module_utils._cluster.lead import choose, lacking
from ..module_utils._cluster.preflight import check_cluster
from ..module_utils._cluster.site import Survey
from ..modules.preflight import ARGUMENT_SPEC
from ..plugin_utils import _groups
from ..plugin_utils._planning import PlanningAction, Result
from ..plugin_utils._run import of_this_run


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        _, args = self.validate_argument_spec(ARGUMENT_SPEC)
        settings = self.settings(self.own_host, Problems())
        # A cluster is founded by hosts that run together, so another batch does not count.
        playing = list(self.variables["ansible_play_batch"])
        known = {*self.variables["ansible_play_hosts"], *settings.kube.control_plane_hosts, *settings.etcd_hosts}
        found = {host: self.survey_of(host) for host in known}
        surveys = {host: survey for host, survey in found.items() if survey}
        self._warn_of_unused_input(surveys)
        try:
            if args["checks"] == "all":
                lead = check_cluster(settings, surveys, playing, args["allow"])
            else:
                lead = choose(settings, surveys, playing)
        except InvalidInput:
            if args["checks"] == "none":
                return {"changed": False}
            raise
        behind = lacking(settings, surveys, lead)
        built = all(survey.facts and survey.facts.in_cluster for survey in surveys.values())
        facts = of_this_run(boatyard_lead=lead, boatyard_lack_secrets=behind, boatyard_built=built)
        member = surveys[lead].member
        api_url = settings.kube.api_endpoint or (member.api_url if member else "")
        return {"changed": False, "ansible_facts": facts, "version": str(settings.kube.version), "api_url": api_url}

    def _warn_of_unused_input(self, surveys: dict[str, Survey]) -> None:
        ignored = kubespray_equivalents.warning(name for survey in surveys.values() for name in survey.ignored)
        sources = self.variables.get("ansible_inventory_sources") or []
        for warning in filter(None, (ignored, *_groups.warnings(self.variables["groups"], sources))):
            self._display.warning(warning)
