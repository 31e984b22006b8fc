"""Runs an image module with its role's variables, hides its secrets, and prints its progress.

kubelet_spec uses it too, for the hiding alone.
"""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import Any

from ..module_utils._base.errors import Failure
from ..module_utils._base.no_log import wrap_secrets
from ..module_utils._base.task_options import tidied
from ..module_utils._store import compact_listing
from ..plugin_utils._image_roles import RoleVariables
from ..plugin_utils._node_images import NodeImages
from ..plugin_utils._private_api import BaseAction
from ..plugin_utils._progress import printing_progress
from ..plugin_utils._typos import spec_of, warn_of_typos


class ActionModule(BaseAction):
    _supports_async = True
    runs_in_working_directory = True

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        warn_of_typos(task_vars or {})
        module = str(self._task.resolved_action)
        spec = spec_of(module)
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            arguments = tidied(RoleVariables(self._templar, task_vars or {}).fill(self._task.args, spec), spec)
            if not self.is_controller:
                # Ansible compiles an action's imports for each task, so a task on the controller is spared these.
                from ..plugin_utils._controller_credentials import with_controller_credentials

                arguments = with_controller_credentials(arguments, spec, os.environ)
            # A task in the background returns before it knows which images it misses.
            nodes = NodeImages(self, task_vars or {}, arguments) if "nodes" in spec and not in_background else None
        except Failure as failure:
            return {**result, "failed": True, "msg": str(failure)}
        if "compact" in spec:
            # The result of a task in the background does not pass through this action.
            arguments["compact"] = not in_background
        with ExitStack() as stack:
            if "progress_file" in spec and not (in_background or self._task.no_log or arguments.get("progress_file")):
                arguments["progress_file"] = stack.enter_context(printing_progress(self._connection))

            def execute(more: dict[str, Any]) -> dict[str, Any]:
                given = wrap_secrets({**arguments, **more}, spec)
                return dict(self._execute_module(module, given, task_vars=task_vars, wrap_async=in_background))

            result.update(nodes.export(self, execute) if nodes else execute({}))
        # The invocation would show a secret that was given under a misspelt name.
        result.pop("invocation", None)
        if not in_background:
            self.remove_temporary_folder()
        return compact_listing.expanded(result)
