"""Writes kubeconfigs to the controller, and keeps their content out of the task's result."""

from __future__ import annotations

import os
from dataclasses import asdict
from typing import Any

from ...module_utils._base.errors import Failure
from ...module_utils._components.pki import kubeconfigs
from ...module_utils._host.files import Changes, File
from ...plugin_utils._planning import NoLogAction, Result


class ActionModule(NoLogAction):
    def act(self, args: dict[str, Any]) -> Result:
        context = self.context(self.target_host)
        wanted = [(config, dest) for config, dest in kubeconfigs(context) if dest]
        if not wanted:
            return {"changed": False, "msg": "kube_admin_kubeconfig is not set"}
        changes = Changes(self._task.check_mode)
        for config, dest in wanted:
            options = {**asdict(config), "assume_changed": context.pending, "return_content": True}
            result = self.require("boatyard.kube.kubeconfig", options)
            path = os.path.abspath(os.path.expanduser(dest))
            try:
                changes.write(File(path, str(result["content"]), 0o600))
            except OSError as error:
                raise Failure(f"cannot write the kubeconfig {path}: {error.strerror}") from error
        return changes.result()
