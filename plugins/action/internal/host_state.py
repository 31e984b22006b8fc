"""Reads one host and its variables. Problems are kept for the preflight task, which reports those of all hosts."""

from __future__ import annotations

from typing import Any

from ...module_utils._base.errors import Problems
from ...plugin_utils._planning import Result
from ...plugin_utils._preflight import PreflightAction
from ...plugin_utils._preloading import preload
from ...plugin_utils._typos import warn_of_typos

# Ansible imports this file in its main process, before it forks a worker for each host and task.
preload()


class ActionModule(PreflightAction):
    def act(self, args: dict[str, Any]) -> Result:
        if args.get("again"):
            self.check_again(self.target_host)
            return {"changed": False}
        problems = Problems()
        settings = self.settings(self.target_host, problems)
        warn_of_typos(self.variables)
        host_state = self.read_and_check(self.target_host, settings, problems, bool(args.get("optional")))
        if host_state is None:
            return {"changed": False, "reached": False}
        needed = {*settings.kube.control_plane_hosts, *settings.etcd_hosts}
        return {
            "changed": False,
            "reached": True,
            "runs": [part for part in ("control_plane", "etcd", "node") if getattr(host_state.member, part, None)],
            "needed": sorted(needed),
            "left_out": sorted(needed.difference(self.variables["ansible_play_hosts_all"])),
        }
