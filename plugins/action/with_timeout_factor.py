"""Runs a module as usual, with `kube_timeout_factor` in its environment."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import normal

from ..module_utils._base.errors import InvalidInput
from ..plugin_utils._private_api import BaseAction


class ActionModule(BaseAction, normal.ActionModule):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            self.pass_on_timeout_factor(task_vars or {})
        except InvalidInput as error:
            return {"failed": True, "msg": str(error)}
        return dict(super().run(tmp, task_vars))
