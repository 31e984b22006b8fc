"""Judges all hosts' inspections together."""

from __future__ import annotations

from typing import Any

from ..module_utils._base.errors import InvalidInput, Problems
from ..module_utils._inspection import nodes
from ..module_utils._pki.rotation import DONE
from ..module_utils._upgrade import checks
from ..module_utils._upgrade.options import UpgradeOptions
from ..plugin_utils._inspecting import SNAPSHOT, InspectingAction
from ..plugin_utils._planning import Result


class ActionModule(InspectingAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        options, settings = self.options(UpgradeOptions, "upgrade_"), self.settings(self.own_host, Problems())
        playing, core = self.variables["ansible_play_hosts"], {*settings.kube.control_plane_hosts, *settings.etcd_hosts}
        surveys = {host: survey for host in sorted({*playing, *core}) if (survey := self.survey_of(host))}
        readings = {host: reading for host in surveys if (reading := self.reading_of(host))}
        if errors := [f"{host}: {error}" for host, reading in readings.items() for error in reading.errors]:
            raise InvalidInput(*errors)
        inspections = {host: reading.inspection for host, reading in readings.items() if reading.inspection}
        names = {host: survey.member.name for host, survey in surveys.items() if survey.member}
        rotating = any(survey.pki.phase != DONE for survey in surveys.values())
        situation = checks.Situation(settings.kube.version, inspections, playing, core, names, rotating)
        checks.check(situation, options.ignore_health)
        if nodes.registered(inspections) is None:
            self._display.warning("no API server answers, so the versions of nodes outside this run are not checked")
        if not settings.etcd_hosts:
            self._display.warning("etcd is not this inventory's (apiserver_etcd_servers), so no snapshot is taken")
        self.remember(SNAPSHOT, checks.snapshot_label(inspections))
        return {"changed": False}
