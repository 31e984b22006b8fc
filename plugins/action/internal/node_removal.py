"""Checks from the host states that nodes may be removed, and runs each stage on a host that stays."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils._base import addresses, codec
from ...module_utils._base.errors import Problems, some
from ...module_utils._base.options import BOOLEAN, TEXTS, number, option, read_options
from ...module_utils._components.common.context import local_access
from ...module_utils._kubelet.node import node_name
from ...module_utils._operations.remove.decision import decide
from ...module_utils._operations.remove.stages import NodeRemoval
from ...plugin_utils._planning import PlanningAction, Result


@dataclass(frozen=True)
class Options:
    hosts: list[str] = option(TEXTS, [], "")
    timeout: int = option(number(1), 300, "")
    force: bool = option(BOOLEAN, False, "")


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        problems = Problems()
        options = read_options(Options, {f"remove_node_{key}": args[key] for key in args}, problems, "remove_node_")
        if not options.hosts:
            problems.add("remove_node_hosts: name the hosts or nodes to remove")
        known = [host for host in options.hosts if host in self.variables["hostvars"]]
        if left_out := [host for host in known if host not in self.variables["ansible_play_hosts_all"]]:
            problems.add(f"{some(left_out)} is in the inventory but not in the run; drop --limit")
        settings = self.settings(self.target_host, Problems())
        targets = {}
        for host in options.hosts:
            with problems.about("remove_node_hosts"):
                named = self.variables["hostvars"][host].get("kube_node_name") if host in known else None
                targets[host] = host if addresses.is_address(host) and not named else node_name(named or host)
        problems.raise_if_any()

        play_hosts = self.variables["ansible_play_hosts_all"]
        host_states = {host: found for host in play_hosts if (found := self.state_of(host))}
        removal = decide(settings, targets, host_states)
        if args["stage"] == "judge":
            result = asdict(removal)
            for warning in result.pop("warnings"):
                self._display.warning(warning)
            return {"changed": False, "hosts": options.hosts, **result}
        request = NodeRemoval(
            local_access(settings),
            removal.nodes,
            options.hosts,
            removal.leaving,
            removal.staying,
            options.timeout,
            options.force,
        )
        return self.execute(
            "boatyard.kube.internal.node_removal", {"stage": args["stage"], "spec": codec.dumps(request)}
        )
