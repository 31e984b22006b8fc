"""Spares a cluster that has never had joining the round trip to its control planes."""

from __future__ import annotations

from typing import Any

from ..module_utils._cluster.components import joining
from ..plugin_utils._planning import Result
from . import planned


class ActionModule(planned.ActionModule):
    def act(self, args: dict[str, Any]) -> Result:
        if joining.is_untouched(self.site(self.target_host)):
            return {"changed": False, "actions": [], "paths": []}
        return super().act(args)
