"""What the operating system must provide for the components of one host."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from .._base.errors import InvalidInput
from .._components.common.context import HostContext
from .._components.common.definition import Requirements
from .._host.firewall import FirewallRules
from .._host.setup import Setup
from . import registry

_NODE_MODULES = ["overlay", "br_netfilter", "nf_conntrack"]
_NODE_PACKAGES = {
    "apt": ["conntrack", "iptables", "kmod", "nftables"],
    "dnf": ["conntrack-tools", "iptables", "kmod", "nftables"],
}
# The kubelet refuses to start if these sysctls have other values.
_KUBELET_SYSCTLS = {
    "kernel.keys.root_maxbytes": "25000000",
    "kernel.keys.root_maxkeys": "1000000",
    "kernel.panic": "10",
    "kernel.panic_on_oops": "1",
    "vm.overcommit_memory": "1",
    "vm.panic_on_oom": "0",
}
_NODE_FLOORS = {"fs.inotify.max_user_instances": 8192, "fs.inotify.max_user_watches": 524288}


def listeners(context: HostContext) -> dict[int, str]:
    """Returns the ports that other hosts connect to, with the unit behind each."""
    found: dict[int, str] = {}
    for definition in registry.definitions_for(context):
        # `setup` reports what cannot be planned, and preflight still checks the other ports.
        with suppress(InvalidInput):
            found.update(definition.requirements(context).listeners)
    return found


def setup(context: HostContext, file_owners: Iterable[str]) -> Setup:
    options, kube, is_node = context.settings.host, context.settings.kube, context.member.node is not None
    manager, required = context.package_manager, _requirements(context)
    has_selinux = context.facts.selinux and manager == "dnf"
    packages = [
        *("ca-certificates", "python3-cryptography"),
        *(_NODE_PACKAGES[manager] if is_node else []),
        *(package for needs in required for package in needs.packages),
        *(["container-selinux", "policycoreutils-python-utils"] if has_selinux else []),
        *options.packages,
    ]
    modules = [
        *(_NODE_MODULES if is_node else []),
        *(module for needs in required for module in needs.kernel_modules),
        *options.kernel_modules,
    ]
    ports = [f"{port}/tcp" for port in sorted(listeners(context))]
    ports += [port for needs in required for port in needs.open_ports]
    return Setup(
        package_manager=manager,
        packages=list(dict.fromkeys(packages)),
        proxy_environment=context.proxy_environment(),
        modules=list(dict.fromkeys(modules)),
        sysctls={**(_node_sysctls(context) if is_node else {}), **options.sysctls},
        sysctl_floors=_NODE_FLOORS if is_node else {},
        disable_swap=is_node and options.disable_swap,
        users=sorted({*file_owners, *(user for needs in required for user in needs.users)}),
        link=context.member.link,
        selinux=has_selinux,
        openings=FirewallRules(ports, [str(cidr) for cidr in kube.pod_cidrs])
        if options.manage_firewall
        else FirewallRules(),
    )


def _requirements(context: HostContext) -> list[Requirements]:
    return [definition.requirements(context) for definition in registry.definitions_for(context)]


def _node_sysctls(context: HostContext) -> dict[str, str]:
    for name, value in context.settings.host.sysctls.items():
        if _KUBELET_SYSCTLS.get(name, value) != value:
            raise InvalidInput(
                f"host_sysctls: the kubelet starts only with {name} at {_KUBELET_SYSCTLS[name]}, not {value}"
            )
    sysctls = {**_KUBELET_SYSCTLS, "net.ipv4.ip_forward": "1", "net.bridge.bridge-nf-call-iptables": "1"}
    if any(cidr.version == 6 for cidr in context.settings.kube.pod_cidrs):
        # A forwarding host otherwise ignores the router advertisements that its default route may come from.
        sysctls[f"net.ipv6.conf.{context.member.link.replace('.', '/')}.accept_ra"] = "2"
        sysctls.update({"net.ipv6.conf.all.forwarding": "1", "net.bridge.bridge-nf-call-ip6tables": "1"})
    return sysctls
