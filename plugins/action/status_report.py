"""Turns what was read of all hosts into one report."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._base.errors import InvalidInput, Problems
from ..module_utils._cluster import lasting, preflight
from ..module_utils._cluster.site import Survey
from ..module_utils._kubelet.node import node_name
from ..module_utils._status import report
from ..module_utils._status.findings import Cluster, Host
from ..plugin_utils._inspecting import InspectingAction, Reading
from ..plugin_utils._planning import Result


class ActionModule(InspectingAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        options, settings = self.options(report.StatusOptions, "status_"), self.settings(self.own_host, Problems())
        asked = {*self.variables["ansible_play_hosts_all"], *settings.kube.control_plane_hosts, *settings.etcd_hosts}
        surveys = {name: survey for name in asked if (survey := self.survey_of(name))}
        refusals: list[str] = []
        try:
            # Another version is reported as drift.
            preflight.check_cluster(settings, surveys, surveys, [lasting.VERSION])
        except InvalidInput as error:
            refusals += error.problems
        names = sorted(asked.union(args.get("hosts") or []))
        hosts = {name: self._host(name, surveys.get(name) or Survey(), name in asked) for name in names}
        summary = report.summary(Cluster(hosts, settings.etcd_hosts, refusals), options)
        passed = summary["ok"] or not options.strict
        return {"changed": False, "summary": summary, "lines": report.lines(summary), "passed": passed}

    def _host(self, name: str, survey: Survey, asked: bool) -> Host:
        reading = self.reading_of(name) or Reading(errors=["it cannot be read: it is unreachable"] if asked else [])
        node = survey.member.name if survey.member else self._likely_node_name(name)
        return Host(node, survey, reading.inspection, reading.certificates, reading.errors)

    def _likely_node_name(self, host: str) -> str:
        with suppress(InvalidInput, AnsibleError):
            return node_name((self.variables["hostvars"].get(host) or {}).get("kube_node_name") or host)
        return host
