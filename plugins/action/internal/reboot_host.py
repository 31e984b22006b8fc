"""Runs one stage of a reboot on the task's host. The first one keeps its problems for the check of all hosts."""

from __future__ import annotations

import math
import os
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base import codec
from ...module_utils._base.errors import InvalidInput, Problems
from ...module_utils._cluster import network_steps, node_check_steps
from ...module_utils._components.common.context import HostContext
from ...module_utils._operations.reboot import decision, progress
from ...module_utils._operations.reboot.availability import Peers
from ...module_utils._operations.reboot.decision import Turn
from ...module_utils._operations.reboot.host import Reading, Request
from ...module_utils._operations.reboot.options import RebootOptions
from ...plugin_utils import _run_state
from ...plugin_utils._planning import Result
from ...plugin_utils._rebooting import BOOT_ID, TURN, RebootingAction

_MODULE = "boatyard.kube.internal.reboot_host"


class ActionModule(RebootingAction):
    def act(self, args: dict[str, Any]) -> Result:
        stage = args.get("stage")
        if stage == "read":
            return self._read()
        # A turn that is taken up after its reboot starts with the wait for health.
        if stage in ("begin", "health"):
            _run_state.begin_turn(self.own_host, self.variables["ansible_play_batch"])
        if stage == "forget":
            _run_state.require_ended_turns()
        spec = codec.dumps(_request(self.context(self.own_host), self.reboot_options()))
        result = self.require(_MODULE, {**args, "spec": spec})
        if "boot_id" in result:
            self.remember(BOOT_ID, result["boot_id"])
        if stage == "finish":
            _run_state.end_turn(self.own_host)
        return result

    def _read(self) -> Result:
        problems, result = Problems(), {"changed": False, "unfinished": False}
        turn = Turn(problems=problems.found)
        options, context, files = RebootOptions(), None, {}
        with problems.about():
            options = self.reboot_options()
        for name, given in (("before_tasks", options.before_tasks), ("after_tasks", options.after_tasks)):
            files[name] = [os.path.abspath(os.path.expanduser(path)) for path in given]
            for path in files[name]:
                with problems.about(f"reboot_{name}"):
                    self._check_task_file(path)
        with problems.about():
            context = self.context(self.own_host)
        if context and not problems.found:
            with problems.about():
                turn = self._turn(context, options)
                result |= _summary(turn, options, context, files)
        self.remember(TURN, turn)
        return result

    def _turn(self, context: HostContext, options: RebootOptions) -> Turn:
        found = self.execute(_MODULE, {"stage": "read", "spec": codec.dumps(_request(context, options))})
        if found.get("failed"):
            raise InvalidInput(str(found.get("msg")))
        reading = codec.loads(Reading, found["reading"])
        # The boot id also gives away a controller that reaches itself by SSH, or runs in a pod of that node.
        is_controller = self.is_controller or reading.boot_id == progress.boot_id()
        return Turn(decision.course(reading, options), reading, is_controller=is_controller)

    def _check_task_file(self, path: str) -> None:
        if not os.path.isfile(path):
            raise InvalidInput(f"there is no file {path} on the controller")
        try:
            tasks = self._loader.load_from_file(path, cache="none")
        except AnsibleError as error:
            raise InvalidInput(f"{path}: {error.message}") from error
        if not isinstance(tasks, list) or not all(isinstance(task, dict) and "hosts" not in task for task in tasks):
            raise InvalidInput(f"{path} is not a list of tasks")


def _summary(turn: Turn, options: RebootOptions, context: HostContext, files: dict[str, list[str]]) -> Result:
    return {
        "due": turn.is_due,
        "unfinished": turn.is_unfinished,
        "leaves": turn.course == decision.WHOLE,
        "recorded": turn.is_due or bool(turn.reading and turn.reading.progress),
        "intent": decision.described(turn, options),
        "state": "waiting" if turn.is_due else turn.course,
        "updates": options.update_packages,
        "before_tasks": files["before_tasks"],
        "after_tasks": [] if turn.course == decision.AFTER_TASKS else files["after_tasks"],
        "timeout": math.ceil(options.timeout * context.settings.kube.timeout_factor),
    }


def _request(context: HostContext, options: RebootOptions) -> Request:
    return Request(
        context.package_manager,
        context.proxy_environment(),
        options.update_packages,
        options.only_if_needed,
        options.timeout,
        _peers(context, options),
        node_check_steps.from_node(context),
        network_steps.traffic(context),
    )


def _peers(context: HostContext, options: RebootOptions) -> Peers:
    """Takes etcd's URLs and the virtual address from what the hosts run, since the inventory may be ahead of that."""
    settings, member = context.settings, context.member
    running = (state.facts.records.get("etcd", {}) for state in context.states_of(settings.etcd_hosts) if state.facts)
    own = context.facts.records.get("etcd", {}).get("peer_url", "")
    servers = {name: context.members_of([name]) for name in settings.kube.control_plane_hosts}
    return Peers(
        own,
        sorted({own, *(records.get("peer_url", "") for records in running)} - {""}),
        context.admin_access if member.control_plane else None,
        {name: found[0].api_url if found else "" for name, found in servers.items() if found != [member]},
        context.facts.virtual_address,
        options.allow_api_downtime,
    )
