"""Runs a module with the variables of the inventory groups that `groups` names, and with its secrets sealed."""

from __future__ import annotations

import importlib
from typing import Any

from ..module_utils._base import values
from ..module_utils._base.errors import Problems, suggestion
from ..module_utils._images.sealing import seal
from ..plugin_utils._newcomers import variables_of
from ..plugin_utils._planning import PlanningAction, Result


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        module, problems = str(self._task.resolved_action), Problems()
        spec = importlib.import_module(f"..modules.{module.rpartition('.')[2]}", __package__).ARGUMENT_SPEC
        # Refused here, since the module would print a secret that was given under a misspelt name.
        for name in sorted(args.keys() - spec.keys()):
            problems.add(f"unknown option {name!r}{suggestion(name, spec)}")
        if not values.is_unset(groups := args.pop("groups", None)):
            with problems.about("variables"):
                own = values.mapping(args.get("variables") or {})
            problems.raise_if_any()
            args["variables"] = {**variables_of(list(map(str, values.items(groups))), self, "groups"), **own}
        problems.raise_if_any()
        result = self.execute(module, seal(values.plain(args), spec))
        result.pop("invocation", None)
        return result
