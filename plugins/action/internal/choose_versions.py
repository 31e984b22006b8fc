"""Finds the versions that the cluster has, for the variables that the inventory leaves unset."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import values
from ...module_utils._base.errors import Problems
from ...plugin_utils._planning import Result
from ...plugin_utils._preflight import PreflightAction


class ActionModule(PreflightAction):
    def act(self, args: dict[str, Any]) -> Result:
        settings = self.settings(self.own_host, Problems())
        states = self.states_with_cluster(self.variables["ansible_play_batch"], settings)
        return self.choose_cluster_versions(settings, states, values.boolean(args.get("upgrade", False)))
