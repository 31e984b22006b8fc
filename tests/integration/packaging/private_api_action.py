"""An action plugin that calls everything in plugin_utils/_private_api.py, and returns what came of it."""

import os
from contextlib import closing
from pathlib import Path

from ansible_collections.boatyard.kube.plugins.plugin_utils import _run_state
from ansible_collections.boatyard.kube.plugins.plugin_utils._private_api import BaseAction, DelegatedHost, PlayHost


class ActionModule(BaseAction):
    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        folder = self.upload({"copy": self.find_file("action_plugins/probe.py")})
        uploaded = Path(folder, "copy").read_bytes() == Path(__file__).read_bytes()
        self.remove_temporary_folder()
        with closing(DelegatedHost(self, task_vars, "store", become=False)) as store:
            directory = store.execute("ansible.builtin.command", {"argv": ["pwd"]})["stdout"]
            fetched = _run_state.path_of(task_vars["inventory_hostname"])
            store.fetch(store.send(__file__), fetched)
        with closing(PlayHost(self, "distant")) as distant:
            pinged = distant.execute("ansible.builtin.ping", {})["ping"]
        groups = self.inventory_groups()
        return {
            "files": [uploaded, os.path.exists(folder), Path(fetched).read_bytes() == Path(__file__).read_bytes()],
            "pinged": pinged,
            "directory": directory,
            "rack": self.variables_of_new_host("new", [groups["all"], groups["workers"]])["rack"],
            "other": self.variables_of_host("two")["inventory_hostname"],
            "shared": [self.task_id, _run_state.run_id(), _run_state.run_key().decode()],
        }
