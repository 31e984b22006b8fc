"""Turns what pki_info found on a host into its table, its warnings and its statistics."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._pki import report


class ActionModule(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(report.OPTIONS)
        if not {"builder", "certificates"} <= args["found"].keys():
            return {"failed": True, "msg": "found: give the whole result of boatyard.kube.pki_info"}
        builder, entries = args["found"]["builder"], args["found"]["certificates"]
        reasons = report.by_path(args["reasons"])
        for warning in report.warnings(builder, entries):
            Display().warning(warning)
        return {
            "changed": False,
            "lines": report.table(builder, entries, reasons, self._task.check_mode),
            "summary": {"builder": builder, "certificates": entries, "renewed": reasons},
        }
