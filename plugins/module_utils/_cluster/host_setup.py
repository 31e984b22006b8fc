"""What the operating system must provide for the components of one host."""

from __future__ import annotations

from .._base.errors import InvalidInput
from .._components import flannel, proxy
from .._components.common.context import HostContext
from .._host.firewall import Openings
from .._host.setup import Setup
from .._kubelet import spec

_MANAGERS = {"debian": "apt", "ubuntu": "apt", "rhel": "dnf", "fedora": "dnf", "centos": "dnf"}
_NODE_PACKAGES = {
    "apt": ["conntrack", "iptables", "kmod", "nftables"],
    "dnf": ["conntrack-tools", "iptables", "kmod", "nftables"],
}
# The kubelet refuses to start on other values.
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
    """The ports that other hosts connect to, with the component behind each."""
    settings, member, ports = context.settings, context.member, {}
    if member.etcd:
        ports.update({settings.etcd.client_port: "etcd", settings.etcd.peer_port: "etcd"})
    if member.control_plane:
        ports[settings.apiserver.secure_port] = "kube-apiserver"
    if member.node:
        ports[spec.PORT] = "kubelet"
    if member.node and settings.proxy.enabled:
        ports[proxy.HEALTH_PORT] = "kube-proxy"
    return ports


def package_manager(context: HostContext) -> str:
    manager = next((_MANAGERS[name] for name in context.facts.distribution if name in _MANAGERS), None)
    if manager is None:
        raise InvalidInput(f"{' '.join(context.facts.distribution)} is not Debian, Ubuntu or of the RHEL family")
    return manager


def setup(context: HostContext, users: list[str]) -> Setup:
    options, kube, is_node = context.settings.host, context.settings.kube, context.member.node is not None
    manager = package_manager(context)
    packages = ["ca-certificates", "python3-cryptography", *(_NODE_PACKAGES[manager] if is_node else [])]
    modules = ["overlay", "br_netfilter", "nf_conntrack", *flannel.kernel_modules(context)] if is_node else []
    if is_node and proxy.mode(context) == "ipvs":
        packages.append("ipset")
        modules += ["ip_vs", "ip_vs_rr"]
    if context.balances:
        packages.append("haproxy")
    if context.facts.selinux:
        packages += ["container-selinux", "policycoreutils-python-utils"] if manager == "dnf" else []
    ports = [f"{port}/tcp" for port in sorted(listeners(context))]
    ports += [f"{kube.node_port_range}/{protocol}" for protocol in ("tcp", "udp") if is_node]
    ports += flannel.ports(context) if is_node else []
    return Setup(
        package_manager=manager,
        packages=list(dict.fromkeys(packages + options.packages)),
        proxy_environment=context.proxy_environment(),
        modules=list(dict.fromkeys(modules + options.kernel_modules)),
        sysctls={**(_node_sysctls(context) if is_node else {}), **options.sysctls},
        sysctl_floors=_NODE_FLOORS if is_node else {},
        disable_swap=is_node and options.disable_swap,
        users=users,
        link=context.member.link,
        selinux=context.facts.selinux and manager == "dnf",
        openings=Openings(ports, [str(cidr) for cidr in kube.pod_cidrs]) if options.manage_firewall else Openings(),
    )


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
