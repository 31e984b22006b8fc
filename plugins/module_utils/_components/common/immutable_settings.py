"""The settings that must not change on a live cluster. Components record them, and preflight compares them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from ..._base.errors import Problems, some
from ..._host.facts import VIRTUAL_ADDRESS
from .context import HostContext, HostState

VERSION = "kube_version"
IDENTITY = ("kube_node_name", "kubelet_node_ips")
PEER_PORT = "etcd_peer_port"
# The objects in a snapshot of etcd depend on these settings.
OF_OBJECTS = ("kube_pod_cidrs", "kube_service_cidrs", "kube_domain", "kube_network", "addons_coredns_cluster_ip")


def present(context: HostContext) -> dict[str, str]:
    own = (context.member.name, ", ".join(context.member.ips))
    return {
        **context.settings.shared(),
        **dict(zip(IDENTITY, own)),
        PEER_PORT: str(context.settings.etcd.peer_port),
    }


def changes(context: HostContext) -> dict[str, list[str]]:
    """Returns the running value and the inventory's value of each variable that differs."""
    current = present(context)
    return {
        variable: [value, current[variable]]
        for recorded in context.facts.records.values()
        for variable, value in recorded.items()
        if current.get(variable, value) != value
    }


def check(host_states: Mapping[str, HostState], allowed: Collection[str], problems: Problems) -> None:
    hosts = defaultdict(list)
    for name, state in sorted(host_states.items()):
        # A host with problems is skipped, because a value that could not be read stands at its default.
        for variable, (before, after) in state.changes.items() if not state.problems else ():
            hosts[variable, before, after].append(name)
    for (variable, before, after), names in hosts.items():
        if variable not in allowed:
            problems.add(f"{variable}: it is {before} on {some(names)}, not {after or 'unset'}; {_remedy(variable)}")


def _remedy(variable: str) -> str:
    if variable == VERSION:
        return "the playbook boatyard.kube.upgrade changes the version"
    if variable == VIRTUAL_ADDRESS:
        return (
            "workers, saved kubeconfigs and machines from userdata would lose the API. Put it back, or move them first "
            "(set kube_api_endpoint to another address of the API, and run bootstrap) and name it in kube_allow_changes"
        )
    if variable in (*IDENTITY, PEER_PORT):
        return "a node keeps its name and addresses. Put that back, or run remove_node and then add the host again"
    return "a live cluster does not survive that change. Put it back, or name it in kube_allow_changes and migrate"
