"""Tells the module which releases the host's plan uses."""

from __future__ import annotations

import posixpath
from typing import Any

from ...module_utils._cluster import registry
from ...plugin_utils import _run_state
from ...plugin_utils._planning import PlanningAction, Result


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        _run_state.require_ended_turns()
        context, present = self.context(self.own_host), set()
        for component in registry.components(context):
            present |= {artifact.folder for artifact in component.downloads.artifacts}
            present |= {posixpath.dirname(posixpath.dirname(file.path)) for file in component.image_files}
        present |= {artifact.folder for artifact in registry.commands(context)}
        return self.execute("boatyard.kube.internal.prune_releases", {"present": sorted(present)})
