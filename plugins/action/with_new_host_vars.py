"""Runs a module with the variables of the inventory groups that `groups` names, and wraps its secrets for no_log."""

from __future__ import annotations

from typing import Any

from ..module_utils._base import values
from ..module_utils._base.errors import Problems
from ..module_utils._base.no_log import wrap_secrets
from ..plugin_utils._new_host_vars import variables_of
from ..plugin_utils._planning import PlanningAction, Result
from ..plugin_utils._typos import refuse_unknown, spec_of, warn_of_typos


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        warn_of_typos(self.variables)
        module, problems = str(self._task.resolved_action), Problems()
        spec = spec_of(module)
        refuse_unknown(args, spec, problems)
        if not values.is_unset(groups := args.pop("groups", None)):
            with problems.about("variables"):
                own = values.mapping(args.get("variables") or {})
            problems.raise_if_any()
            args["variables"] = {**variables_of(list(map(str, values.items(groups))), self, "groups"), **own}
        problems.raise_if_any()
        result = self.execute(module, wrap_secrets(values.plain(args), spec))
        result.pop("invocation", None)
        return result
