"""The settings that a live cluster cannot survive a change of. Components record them, and preflight compares."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from ..._base.errors import Problems, some
from .context import HostContext, HostState

VERSION = "kube_version"
_IDENTITY = ("kube_node_name", "kubelet_node_ips")
_RECORDED = {
    "etcd": (*_IDENTITY, "etcd_peer_port"),
    "kube-apiserver": (VERSION, "kube_service_cidrs"),
    "kube-controller-manager": (VERSION, "kube_pod_cidrs"),
    "kube-scheduler": (VERSION,),
    "kube-proxy": (VERSION,),
    "kubelet": (VERSION, "kube_domain", "kube_network", *_IDENTITY),
}


def records(context: HostContext, component: str) -> dict[str, str]:
    current = present(context)
    return {variable: current[variable] for variable in _RECORDED.get(component, ())}


def present(context: HostContext) -> dict[str, str]:
    own = (context.member.name, ", ".join(context.member.ips))
    return {
        **context.settings.shared(),
        **dict(zip(_IDENTITY, own)),
        "etcd_peer_port": str(context.settings.etcd.peer_port),
    }


def changes(context: HostContext) -> dict[str, list[str]]:
    """For each variable that differs, what the host runs with and what the inventory says."""
    current = present(context)
    return {
        variable: [recorded[variable], current[variable]]
        for component, recorded in context.facts.records.items()
        for variable in _RECORDED.get(component, ())
        if recorded.get(variable, current[variable]) != current[variable]
    }


def check(host_states: Mapping[str, HostState], allowed: Collection[str], problems: Problems) -> None:
    hosts = defaultdict(list)
    for name, host_state in sorted(host_states.items()):
        # A value that could not be read stands at its default.
        for variable, (before, after) in host_state.changes.items() if not host_state.problems else ():
            hosts[variable, before, after].append(name)
    for (variable, before, after), names in hosts.items():
        if variable not in allowed:
            problems.add(f"{variable}: it is {before} on {some(names)}, not {after}; {_remedy(variable)}")


def _remedy(variable: str) -> str:
    if variable == VERSION:
        return "the playbook boatyard.kube.upgrade changes the version"
    if variable in _RECORDED["etcd"]:
        return "a node keeps its name and addresses. Put that back, or run remove_node and then add the host again"
    return "a live cluster does not survive that change. Put it back, or name it in kube_allow_changes and migrate"
