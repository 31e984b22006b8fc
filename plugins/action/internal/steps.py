"""Runs a list of steps of a host's plan, in as few round trips as it can."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any

from ...module_utils._base import codec, values
from ...module_utils._cluster import tags
from ...module_utils._cluster.plan import STEPS
from ...module_utils._cluster.steps import merged
from ...module_utils._components.common.context import HostContext
from ...plugin_utils._planning import Result
from ...plugin_utils._run_state import rolling_restart
from ...plugin_utils._steps import StepAction


@dataclass(frozen=True)
class Item:
    step: str
    options: dict[str, Any] = field(default_factory=dict)
    one_at_a_time: bool = False


class ActionModule(StepAction):
    def act(self, args: dict[str, Any]) -> Result:
        # Only bootstrap sets this variable.
        if self.variables.get("__dry_run_done"):
            self._check_tags()
        if args.get("dry_run_first"):
            self.dry_run()
        entries: list[dict[str, Any]] = [{"step": entry} if isinstance(entry, str) else entry for entry in args["plan"]]
        items = [
            Item(entry["step"], dict(entry.get("options", {})), entry.get("one_at_a_time", False))
            for entry in entries
            if self._is_wanted(entry)
        ]
        results: list[Result] = []
        if items:
            context = self.context(self.host_of(items[0].step))
            results = self._run(context, [item for item in items if not STEPS[item.step].is_idle(context)])
        return merged(results)

    def _check_tags(self) -> None:
        primary = self.state_of(self.variables["ansible_facts"].get("boatyard_lead", self.own_host))
        components = primary.facts.components if primary and primary.facts else {}
        tags.check(self.variables["ansible_run_tags"], self.variables["ansible_skip_tags"], components)

    def _is_wanted(self, entry: dict[str, Any]) -> bool:
        if entry.get("once") and self.own_host != self.variables["ansible_play_batch"][0]:
            return False
        is_chosen = tags.is_chosen(entry.get("tag", ""), self.variables["ansible_run_tags"])
        return is_chosen and values.boolean(entry.get("if", True))

    def _run(self, context: HostContext, items: list[Item]) -> list[Result]:
        results: list[Result] = []
        while items and (known := self.dry_run_result(items[0].step, items[0].options)) is not None:
            results.append(known)
            del items[0]
        uploaded_for = ""
        while items:
            result = self._run_first(context, items)
            del items[: result.pop("steps_done", 0)]
            if result.pop("needs_turn", False):
                items[0] = replace(items[0], one_at_a_time=True)
            elif "wanted" in result and uploaded_for != items[0].step:
                uploaded_for = items[0].step
                context = self.with_uploads(context, uploaded_for, result["wanted"])
                result = {key: result[key] for key in ("changed", "actions", "paths", "diff") if key in result}
            results.append(result)
            context = self.after(context, result)
            if result.get("failed"):
                break
        return results

    def _run_first(self, context: HostContext, items: list[Item]) -> Result:
        """Runs the first step, and with it those after it that need no call of their own."""
        if items[0].one_at_a_time:
            return rolling_restart(self.task_id, self.own_host, partial(self._call, context, items[:1]))
        # In check mode, a step is planned from what the steps before it would have written.
        together = items[:1] if self._task.check_mode else takewhile(lambda item: not item.one_at_a_time, items)
        return self._call(context, list(together))

    def _call(self, context: HostContext, items: list[Item]) -> Result:
        steps = [
            [STEPS[item.step].module, {**STEPS[item.step](context), **item.options, "in_turn": item.one_at_a_time}]
            for item in items
        ]
        return self.execute("boatyard.kube.internal.steps", {"spec": codec.dumps(steps)})
