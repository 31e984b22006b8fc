"""The choice of pod network, and the routed one: a bridge on each node, and a route to every other node's bridge."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

from .._agents import packer, route_controller, vxlan
from .._base import codec, paths
from .._base.errors import InvalidInput
from .._base.flags import EXTRA_ARGS
from .._base.options import BOOLEAN, TEXT, Kind, number, one_of, option
from .._base.versions import Version
from .._host import units
from .._host.component import Component
from .._host.files import File
from .._host.health import Health
from .._host.stale_state import StaleState
from .._k8s import rbac
from .._k8s.apply import Manifests
from .._k8s.client import Access
from .._nodes import encapsulation_record, peers
from .._pki.model import Certificate
from . import cilium, flannel, kubelet, user_cni
from .common import programs
from .common.chart_options import REPOSITORY, VALUES
from .common.context import HostContext
from .common.definition import Definition, Hosts, Requirements, component_step, restarted_if_node_is_gone, spec_step
from .common.options import KUBECONFIG, RELEASE, VERBOSITY, KubeconfigOptions

NAME = "boatyard-routes"
CNI_CONFIG = f"{paths.CNI_CONFIG}/10-boatyard.conflist"
CLIENT = Certificate("routes-client", encapsulation_record.USER, ["client"])
PROGRAM = f"{paths.RELEASES}/routes/route_keeper.py"
_CONFIG = f"{paths.KUBERNETES}/routes.json"
_SYNCED = f"/run/{NAME}/synced"
REPORT = f"/run/{NAME}/{route_controller.REPORT}"
# These routes and rules would stand in the way of another network.
_ROUTES = StaleState(
    "routed",
    paths=[CNI_CONFIG],
    commands=[
        *(["ip", family, "route", "flush", "proto", route_controller.PROTOCOL] for family in ("-4", "-6")),
        ["nft", "delete", "table", "inet", "boatyard"],
    ],
)
# The bridge's route to the node's range would win over that of another network's link.
_BRIDGE = StaleState("bridge", commands=[["ip", "link", "delete", "cni0"]])
# This is an entry of its own, since a change to another would discard the routes of a running cluster.
_TUNNELS = StaleState("vxlan", commands=[["ip", "link", "delete", link] for link in vxlan.LINKS.values()])
_SMALLEST_IPV6_MTU = 1280


@dataclass(frozen=True)
class NetworkOptions:
    cni_version: Version = option(RELEASE, "1.9.1", "The release of the CNI plugins.")
    cni_plugins: list[str] = option(user_cni.PLUGINS, [], "More plugins of that release to install, as for Multus.")
    cni_config: dict[str, Any] = option(
        Kind(user_cni.read, {"type": "raw"}), {}, "With C(kube_network=cni), this node's config: a mapping or JSON."
    )
    encapsulation: str = option(
        one_of("auto", peers.VXLAN, peers.DIRECT),
        "auto",
        "How the routed network carries packets between nodes. With V(auto) a new cluster tries direct routes, takes "
        "VXLAN if they fail, and keeps its choice. Another value switches a running cluster.",
    )
    mtu: int | None = option(
        number(576, 65535), None, "The pods' MTU. By default that of the node's link, less the header of VXLAN."
    )
    masquerade: bool = option(BOOLEAN, True, "Give traffic that leaves the pod network the node's address.")
    checks: bool = option(
        BOOLEAN,
        True,
        "Check that pod traffic passes between nodes, that a Service and DNS answer, and that a pod starts.",
    )
    verbosity: int | None = option(VERBOSITY, None, "From 2, every route is logged. By default C(kube_verbosity).")
    kubeconfig: KubeconfigOptions = option(KUBECONFIG, {}, "How the route controller or flannel reaches the API.")
    flannel_version: Version = option(RELEASE, "0.28.9", "The release of flannel.")
    flannel_cni_version: Version = option(RELEASE, "1.7.1-flannel1", "The release of flannel's CNI plugin.")
    flannel_backend: str = option(
        one_of("vxlan", "host-gw", "wireguard"), "vxlan", "How flannel carries packets between nodes."
    )
    flannel_extra_args: dict[str, Any] = option(EXTRA_ARGS, {}, "More flags for flanneld.")
    cilium_values: dict[str, Any] = option(VALUES, {}, "Laid over the values that are filled in for Cilium's chart.")
    cilium_version: Version | None = option(
        RELEASE, None, f"That chart's version. By default the installed one, or {cilium.VERSION}."
    )
    cilium_chart: str = option(TEXT, "", "That chart's name, its oci:// reference, or its path on the controller.")
    cilium_repo: str = option(REPOSITORY, "", "The repository of that chart, in place of Cilium's own.")


def is_routed(context: HostContext) -> bool:
    return context.settings.kube.network == "routed"


def agent_script() -> str:
    return packer.pack(route_controller)


def certificates(context: HostContext) -> list[Certificate]:
    return [CLIENT] if is_routed(context) else [flannel.CLIENT] if flannel.is_chosen(context) else []


def rights() -> list[dict[str, Any]]:
    name, user = CLIENT.common_name, rbac.subject("User", CLIENT.common_name)
    choice = rbac.rule("", ["configmaps"], ["get", "list", "watch"], peers.CHOICE)
    return [
        rbac.reader_role(name, {"": ["nodes"]}),
        rbac.binding(name, name, user),
        rbac.role(name, [choice], "kube-system"),
        # A node that joins by itself reads the choice with its kubelet's credential.
        rbac.binding(name, name, user, rbac.subject("Group", "system:nodes"), namespace="kube-system"),
    ]


def requirements(context: HostContext) -> Requirements:
    """The tunnel's port is open with direct routes too, so that no node has to be visited for a switch."""
    return Requirements(open_ports=[f"{vxlan.PORT}/udp"]) if is_routed(context) else flannel.requirements(context)


def _kubelet_access(context: HostContext) -> Access:
    config = kubelet.kubeconfig_of(context)
    return Access(config.server, config.ca_file, config.cert_file, config.key_file)


def _manifests(context: HostContext) -> Manifests:
    others = {"routed": rights(), "flannel": flannel.rights()}
    chosen = others.pop(context.settings.kube.network, [])
    record = [] if is_routed(context) else [encapsulation_record.Record(peers.DIRECT).config_map]
    return Manifests(context.admin_access, chosen, [item for objects in others.values() for item in objects] + record)


def _other(context: HostContext) -> Component:
    """Plans the removal of the network that is not chosen. It runs first, so that it spares the new one's routes."""
    return Component(NAME if flannel.is_chosen(context) else flannel.NAME)


def has_no_other(context: HostContext) -> bool:
    return _other(context).name not in context.facts.components


def component(context: HostContext) -> Component:
    user_cni.check(context)
    mtu = context.settings.network.mtu
    if mtu and mtu < _SMALLEST_IPV6_MTU and any(cidr.version == 6 for cidr in context.settings.kube.pod_cidrs):
        raise InvalidInput(f"network_mtu: IPv6 needs at least {_SMALLEST_IPV6_MTU}, not {mtu}")
    if context.settings.network.encapsulation != "auto" and not is_routed(context):
        chosen = context.settings.kube.network
        raise InvalidInput(f"network_encapsulation: it is not used while kube_network is {chosen}; leave it at auto")
    if flannel.is_chosen(context):
        return flannel.component(context)
    if not is_routed(context):
        return Component(NAME)
    options = context.settings.network
    kubeconfig = replace(programs.client_config(context, options.kubeconfig, CLIENT), embed=False)
    config = {
        "kubeconfig": kubeconfig.path,
        "node": context.member.name,
        "link": context.member.link,
        "mtu": options.mtu,
        "cluster_cidrs": [str(cidr) for cidr in context.settings.kube.pod_cidrs],
        "masquerade": options.masquerade,
        "cni_config": CNI_CONFIG,
        "synced": _SYNCED,
        "verbose": programs.verbosity(context, options.verbosity) >= 2,
        **({} if context.joins else {"kubelet": asdict(_kubelet_access(context))}),
    }
    settings = [
        f"RuntimeDirectory={NAME}",
        "NoNewPrivileges=yes",
        "CapabilityBoundingSet=CAP_NET_ADMIN",
        "ProtectHome=yes",
    ]
    return Component(
        NAME,
        files=[
            units.service(NAME, [context.facts.python, "-I", "-u", PROGRAM, _CONFIG], settings=settings),
            File(PROGRAM, agent_script()),
            File(_CONFIG, codec.document(config)),
        ],
        health=Health(
            path=_SYNCED if context.member.registers else f"/run/{NAME}", upstreams=[kubeconfig.server], needed=1
        ),
        kubeconfigs=[kubeconfig],
        stale_states=[_ROUTES, _BRIDGE, _TUNNELS],
    )


def _to_run(context: HostContext) -> Component:
    planned = component(context)
    return restarted_if_node_is_gone(context, planned) if flannel.is_chosen(context) else planned


DEFINITION = Definition(
    role="network",
    options=NetworkOptions,
    hosts=Hosts.NODES,
    steps={
        "network_rights": spec_step("manifests", _manifests, always_on=Hosts.PRIMARY),
        "other_network": component_step(_other, always_on=Hosts.NONE, is_idle=has_no_other),
        "network": component_step(_to_run),
    },
    component=component,
    certificates=certificates,
    requirements=requirements,
)
