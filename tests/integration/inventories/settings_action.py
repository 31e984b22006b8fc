"""Reads a host's variables as the action `host_state` does, and saves what it read in place of going to the host."""

import pickle
from pathlib import Path

from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.plugin_utils import _planning
from ansible_collections.boatyard.kube.plugins.plugin_utils._typos import warn_of_typos


class ActionModule(_planning.PlanningAction):
    _requires_connection = False

    def act(self, args):
        warn_of_typos(self.variables)
        problems = Problems()
        settings = self.settings(self.own_host, problems)
        Path(args["dest"], self.own_host).write_bytes(pickle.dumps((settings, problems.found)))
        return {}
