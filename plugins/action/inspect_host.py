"""Reads how a host is doing. What goes wrong is kept for the task that judges all hosts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..module_utils._base import wire
from ..module_utils._base.errors import Failure, Problems
from ..module_utils._cluster import node_checks, plan
from ..module_utils._cluster.site import local_access
from ..module_utils._inspection.host import Request
from ..module_utils._inspection.model import Inspection
from ..plugin_utils._inspecting import READING, InspectingAction, Reading
from ..plugin_utils._planning import Result

_KEPT = ("path", "field", "damaged", "authority", "not_before", "not_after", "days_left", "last_third")


class ActionModule(InspectingAction):
    def act(self, args: dict[str, Any]) -> Result:
        survey = self.survey_of(self.target_host)
        if survey is None:
            reading = Reading(errors=[f"it cannot be read: {args.get('failure') or 'it is unreachable'}".strip()])
        elif survey.facts is None:
            reading = Reading()
        else:
            reading = self._inspect(self.target_host, float(args.get("patience", 0)))
            reading = self._with_certificates(reading) if args.get("certificates") else reading
        self.remember(READING, reading)
        return {"changed": False}

    def _inspect(self, host: str, patience: float) -> Reading:
        components, errors, node = [], [], None
        try:
            site = self.site(host)
            components = [part.component(site) for part in plan.parts(site)]
            node = node_checks.from_node(site)
        except Failure:
            errors.append("its variables have problems, so it was not compared with them")
        request = Request(components, local_access(self.settings(host, Problems())), patience, node)
        result = self.execute("boatyard.kube.inspect_host", {"spec": wire.dumps(request)})
        if result.get("failed"):
            return Reading(errors=[*errors, f"it cannot be read: {result.get('msg')}"])
        return Reading(wire.loads(Inspection, result["inspection"]), errors=errors)

    def _with_certificates(self, reading: Reading) -> Reading:
        result = self.execute("boatyard.kube.pki_info", {})
        if result.get("failed"):
            return replace(reading, errors=[*reading.errors, f"its certificates cannot be read: {result.get('msg')}"])
        kept = [{key: entry[key] for key in _KEPT if key in entry} for entry in result["certificates"]]
        return replace(reading, certificates=kept)
