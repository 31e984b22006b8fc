"""Sums up the reports that the role certificates has made of its hosts."""

from __future__ import annotations

from typing import Any

from ...module_utils._pki import summary
from ...plugin_utils._planning import PlanningAction, Result

_REPORT = "__certificates_report"


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        hosts, hostvars = self.variables["ansible_play_hosts_all"], self.variables["hostvars"]
        reports = {host: found for host in hosts if (found := hostvars[host].get(_REPORT, {}).get("summary"))}
        unread = [host for host in hosts if host not in reports]
        lines = summary.lines(reports, unread, args.get("renews", True), bool(self._task.check_mode))
        return {"changed": False, "lines": lines}
