"""Ends `bootstrap` with what it has built."""

from __future__ import annotations

from typing import Any

from ...module_utils._cluster import summary, tags
from ...plugin_utils._planning import PlanningAction, Result
from ...plugin_utils._private_api import INDENTED_RESULT


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        done, run_tags = self.variables["ansible_play_hosts"], self.variables["ansible_run_tags"]
        run = summary.Run(
            primary=self.target_host,
            failed=sorted(set(self.variables["ansible_play_hosts_all"]) - set(done)),
            is_limited=bool(self.variables.get("ansible_limit")),
            parts=[tag for tag in tags.TAGS if tags.is_chosen(tag, run_tags)],
            check_mode=self._task.check_mode,
        )
        return {"changed": False, "msg": summary.lines(self.context(self.target_host), run), **INDENTED_RESULT}
