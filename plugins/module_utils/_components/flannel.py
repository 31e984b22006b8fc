"""flannel, as a unit that takes each node's range from the API."""

from __future__ import annotations

import re
from typing import Any

from .._base import codec, flags, paths
from .._base.errors import InvalidInput
from .._host import units
from .._host.component import Component
from .._host.files import File
from .._host.health import Health
from .._host.stale_state import StaleState
from .._k8s import rbac
from .._pki.model import Certificate
from .common import programs, releases
from .common.context import HostContext
from .common.definition import Requirements

NAME = "flannel"
CLIENT = Certificate("flannel-client", "boatyard:flannel", ["client"])
CNI_CONFIG = f"{paths.CNI_CONFIG}/10-boatyard-flannel.conflist"
NET_CONFIG = f"{paths.KUBERNETES}/flannel.json"
# flanneld writes this file once the node is on the network, and the CNI plugin reads it.
_SUBNET_FILE = "/run/flannel/subnet.env"
# These are flannel's own default ports, by backend and address family.
_UDP_PORTS = {"vxlan": {4: 8472, 6: 8472}, "wireguard": {4: 51820, 6: 51821}}
_LINKS = ("flannel.1", "flannel-v6.1", "flannel-wg", "flannel-wg-v6")


def is_chosen(context: HostContext) -> bool:
    return context.settings.kube.network == "flannel"


def requirements(context: HostContext) -> Requirements:
    backend = context.settings.network.flannel_backend
    if not is_chosen(context) or backend == "host-gw":
        return Requirements()
    ports = {f"{_UDP_PORTS[backend][cidr.version]}/udp" for cidr in context.settings.kube.pod_cidrs}
    return Requirements(kernel_modules=[backend], open_ports=sorted(ports))


def rights() -> list[dict[str, Any]]:
    """flanneld is told its node's name, so it need not read pods. It sets its annotations through the Node's status."""
    name = CLIENT.common_name
    rules = [rbac.rule("", ["nodes"], ["get", "list", "watch"]), rbac.rule("", ["nodes/status"], ["patch"])]
    return [rbac.role(name, rules), rbac.binding(name, name, rbac.subject("User", name))]


def _interface(context: HostContext) -> dict[str, str]:
    """Given a link's name, flanneld may tunnel from the virtual address. Only a pattern names both families."""
    if context.member.control_plane and context.settings.kube.api_vip:
        return {"iface-regex": f"^({'|'.join(map(re.escape, context.member.ips))})$"}
    return {"iface": context.member.link}


def component(context: HostContext) -> Component:
    if not context.settings.controller_manager.allocate_node_cidrs:
        raise InvalidInput("controller_manager_allocate_node_cidrs: flannel needs it; or set kube_network to none")
    options, (daemon, plugin) = context.settings.network, releases.flannel(context)
    kubeconfig = programs.client_config(context, options.kubeconfig, CLIENT)
    own = {
        **_interface(context),
        "ip-masq": options.masquerade,
        "kube-subnet-mgr": True,
        "kubeconfig-file": kubeconfig.path,
        "net-config-path": NET_CONFIG,
        "v": programs.verbosity(context, options.verbosity),
        **{"public-ipv6" if ":" in ip else "public-ip": ip for ip in context.member.ips},
    }
    command = [daemon.program("flanneld"), *flags.render(own, options.flannel_extra_args)]
    settings = [
        f"Environment=NODE_NAME={context.member.name}",
        # The folder is kept for the WireGuard key. The subnet file goes, as it would make a failed start look healthy.
        "RuntimeDirectory=flannel",
        "RuntimeDirectoryPreserve=yes",
        f"ExecStartPre=/bin/rm -f {_SUBNET_FILE}",
        "ProtectHome=yes",
    ]
    return Component(
        NAME,
        files=[
            units.service(NAME, command, settings=settings),
            File(NET_CONFIG, codec.document(_net_config(context))),
            File(CNI_CONFIG, codec.document(_cni_config(context)), live=True),
        ],
        health=Health(
            path=_SUBNET_FILE if context.member.registers else "/run/flannel", upstreams=[kubeconfig.server], needed=1
        ),
        kubeconfigs=[kubeconfig],
        downloads=releases.downloads(context, daemon, plugin),
        links={f"{paths.CNI_BIN}/flannel": plugin.program("flannel")},
        stale_states=[_stale_state(context)],
    )


def _net_config(context: HostContext) -> dict[str, Any]:
    ranges = {cidr.version: str(cidr) for cidr in context.settings.kube.pod_cidrs}
    return {
        "EnableIPv4": 4 in ranges,
        "EnableIPv6": 6 in ranges,
        **{"Network" if family == 4 else "IPv6Network": cidr for family, cidr in ranges.items()},
        "Backend": {"Type": context.settings.network.flannel_backend},
    }


def _cni_config(context: HostContext) -> dict[str, Any]:
    mtu = context.settings.network.mtu
    # Left to itself, the plugin masquerades whenever flanneld does not.
    bridge = {"hairpinMode": True, "isDefaultGateway": True, "ipMasq": False, **({"mtu": mtu} if mtu else {})}
    # A Node that registers again may be given another range than the bridge has.
    bridge["forceAddress"] = True
    plugins = [{"type": "flannel", "delegate": bridge}, {"type": "portmap", "capabilities": {"portMappings": True}}]
    return {"cniVersion": "1.0.0", "name": "flannel", "plugins": plugins}


def _stale_state(context: HostContext) -> StaleState:
    """Returns what flanneld leaves when it stops, which would misroute another backend's or network's packets."""
    options = context.settings.network
    commands = [["ip", "link", "delete", link] for link in _LINKS]
    for cidr in context.settings.kube.pod_cidrs:
        tables = "iptables" if cidr.version == 4 else "ip6tables"
        commands += [
            ["ip", f"-{cidr.version}", "route", "flush", "root", str(cidr), "dev", context.member.link],
            [tables, "--wait", "--table", "nat", "--flush", "FLANNEL-POSTRTG"],
            [tables, "--wait", "--flush", "FLANNEL-FWD"],
        ]
    return StaleState(f"{options.flannel_backend} {options.masquerade}", paths=[_SUBNET_FILE], commands=commands)
