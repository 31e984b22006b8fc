"""What the operating system must provide for the components of one host."""

from __future__ import annotations

from ..._base.errors import InvalidInput
from ..._host.firewall import Openings
from ..._host.setup import Setup
from ..._kubelet import spec
from ..site import Site
from . import flannel, proxy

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


def listeners(site: Site) -> dict[int, str]:
    """The ports that other hosts connect to, with the component behind each."""
    settings, member, ports = site.settings, site.member, {}
    if member.etcd:
        ports.update({settings.etcd.client_port: "etcd", settings.etcd.peer_port: "etcd"})
    if member.control_plane:
        ports[settings.apiserver.secure_port] = "kube-apiserver"
    if member.node:
        ports[spec.PORT] = "kubelet"
    if member.node and settings.proxy.enabled:
        ports[proxy.HEALTH_PORT] = "kube-proxy"
    return ports


def package_manager(site: Site) -> str:
    manager = next((_MANAGERS[name] for name in site.facts.distribution if name in _MANAGERS), None)
    if manager is None:
        raise InvalidInput(f"{' '.join(site.facts.distribution)} is not Debian, Ubuntu or of the RHEL family")
    return manager


def setup(site: Site, users: list[str]) -> Setup:
    options, kube, is_node = site.settings.host, site.settings.kube, site.member.node is not None
    manager = package_manager(site)
    packages = ["ca-certificates", "python3-cryptography", *(_NODE_PACKAGES[manager] if is_node else [])]
    modules = ["overlay", "br_netfilter", "nf_conntrack", *flannel.kernel_modules(site)] if is_node else []
    if is_node and proxy.mode(site) == "ipvs":
        packages.append("ipset")
        modules += ["ip_vs", "ip_vs_rr"]
    if site.balances:
        packages.append("haproxy")
    if site.facts.selinux:
        packages += ["container-selinux", "policycoreutils-python-utils"] if manager == "dnf" else []
    ports = [f"{port}/tcp" for port in sorted(listeners(site))]
    ports += [f"{kube.node_port_range}/{protocol}" for protocol in ("tcp", "udp") if is_node]
    ports += flannel.ports(site) if is_node else []
    return Setup(
        package_manager=manager,
        packages=list(dict.fromkeys(packages + options.packages)),
        proxy_environment=site.proxy_environment(),
        modules=list(dict.fromkeys(modules + options.kernel_modules)),
        sysctls={**(_node_sysctls(site) if is_node else {}), **options.sysctls},
        sysctl_floors=_NODE_FLOORS if is_node else {},
        disable_swap=is_node and options.disable_swap,
        users=users,
        link=site.member.link,
        selinux=site.facts.selinux and manager == "dnf",
        openings=Openings(ports, [str(cidr) for cidr in kube.pod_cidrs]) if options.manage_firewall else Openings(),
    )


def _node_sysctls(site: Site) -> dict[str, str]:
    for name, value in site.settings.host.sysctls.items():
        if _KUBELET_SYSCTLS.get(name, value) != value:
            raise InvalidInput(
                f"host_sysctls: the kubelet starts only with {name} at {_KUBELET_SYSCTLS[name]}, not {value}"
            )
    sysctls = {**_KUBELET_SYSCTLS, "net.ipv4.ip_forward": "1", "net.bridge.bridge-nf-call-iptables": "1"}
    if any(cidr.version == 6 for cidr in site.settings.kube.pod_cidrs):
        # A forwarding host otherwise ignores the router advertisements that its default route may come from.
        sysctls[f"net.ipv6.conf.{site.member.link.replace('.', '/')}.accept_ra"] = "2"
        sysctls.update({"net.ipv6.conf.all.forwarding": "1", "net.bridge.bridge-nf-call-ip6tables": "1"})
    return sysctls
