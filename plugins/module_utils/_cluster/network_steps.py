"""Plans the pod network's steps that span the cluster: its encapsulation, the check of its traffic, and warnings."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from functools import partial

from .._base import addresses
from .._components import flannel, network, user_cni
from .._components.common.context import HostContext, Member
from .._components.common.definition import Hosts, spec_step
from .._nodes.encapsulation import Encapsulation
from .._nodes.network_warnings import NetworkWarnings
from .._nodes.pod_traffic import TrafficCheck


def share_a_link(members: Iterable[Member], family: int) -> bool:
    """Tells whether each node's subnet of this family holds the addresses of all."""
    placed = [
        (ipaddress.ip_address(ip), ipaddress.ip_network(subnet))
        for member in members
        for ip, subnet in zip(member.ips, member.subnets)
        if addresses.family(ip) == family
    ]
    # A range that holds the lowest and the highest address holds them all.
    ends = [pick((ip for ip, _ in placed), key=int) for pick in (min, max)] if placed else []
    return all(end in subnet for _, subnet in placed for end in ends)


def encapsulation(context: HostContext, controllers_run: bool) -> Encapsulation:
    hosts = sorted({*context.play_hosts(), *context.settings.kube.control_plane_hosts})
    nodes = [member for member in context.members_of(hosts) if member.node and member.registers]
    return Encapsulation(
        context.admin_access,
        context.settings.network.encapsulation,
        nodes=len(nodes),
        share_a_link=all(share_a_link(nodes, family) for family in (4, 6)),
        report=network.REPORT,
        controllers_run=controllers_run,
    )


def traffic(context: HostContext) -> TrafficCheck | None:
    """A control plane asks every node, which covers those that no run visits."""
    options, member = context.settings.network, context.member
    if not (network.is_routed(context) and member.node and member.registers):
        return None
    return TrafficCheck(network.NAME, network.REPORT, options.checks, member.control_plane, options.encapsulation)


def warnings(context: HostContext) -> NetworkWarnings | None:
    """Returns None off the control planes, and for a network that may enforce policies."""
    name = context.settings.kube.network
    named = user_cni.programs(context.settings.network.cni_config)
    # None of the plugins of the CNI release enforces policies.
    is_plain_cni = name == "cni" and named <= set(user_cni.plugins(context).programs)
    ignores_policies = network.is_routed(context) or flannel.is_chosen(context) or is_plain_cni
    return NetworkWarnings(context.admin_access, name) if ignores_policies and context.member.control_plane else None


STEPS = {
    **{
        name: spec_step(
            "encapsulation",
            partial(encapsulation, controllers_run=controllers_run),
            always_on=Hosts.PRIMARY,
            is_idle=lambda context: not network.is_routed(context),
        )
        for name, controllers_run in (("first_encapsulation", False), ("encapsulation", True))
    },
    "pod_traffic": spec_step("pod_traffic", traffic, is_idle=lambda context: traffic(context) is None),
    "network_warnings": spec_step(
        "network_warnings", warnings, always_on=Hosts.PRIMARY, is_idle=lambda context: warnings(context) is None
    ),
}
