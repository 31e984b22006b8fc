"""Cilium, as a Helm release whose values follow from the cluster's variables."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import urlsplit

from .._base import addresses, values
from .._base.errors import Problems
from .chart_sources import NAME
from .common.chart_options import ReleaseOptions
from .common.context import HostContext
from .common.definition import Definition, Hosts, Requirements
from .common.settings import Settings, summary

RELEASE = "cilium"
REPOSITORY = "https://helm.cilium.io"
VERSION = "1.20.0"
# An older chart ignores k8s.apiServerURLs.
_FIRST_WITH_API_URLS = (1, 18)
_TUNNEL_PORTS = {"vxlan": 8472, "geneve": 6081}
_HEALTH_PORT, _HUBBLE_PORT, _WIREGUARD_PORT = 4240, 4244, 51871


def is_chosen(context: HostContext) -> bool:
    return context.settings.kube.network == "cilium"


def uses_node_ranges(context: HostContext) -> bool:
    """Tells whether Cilium gives pods the addresses of their Node's range, which the user's values may change."""
    return is_chosen(context) and _given(context, "ipam.mode", "kubernetes") == "kubernetes"


def shared(settings: Settings, key: bytes) -> dict[str, str]:
    """Returns what all control planes must agree on, or a run with another primary would change the release."""
    if settings.kube.network != "cilium":
        return {}
    names = ("cilium_chart", "cilium_repo", "cilium_version", "mtu", "masquerade")
    return {
        **{f"network_{name}": addresses.without_password(str(getattr(settings.network, name))) for name in names},
        "network_cilium_values": summary(settings.network.cilium_values, key),
        "proxy_enabled": str(settings.proxy.enabled),
        "kube_node_port_range": settings.kube.node_port_range,
    }


def release_options(context: HostContext) -> ReleaseOptions:
    network = context.settings.network
    chart = network.cilium_chart or RELEASE
    is_name = re.fullmatch(NAME, chart) and not chart.endswith(".tgz")
    repository = network.cilium_repo or (REPOSITORY if is_name else "")
    # A chart on the controller, or one with a digest, has a version of its own.
    needs_version = repository or ("://" in chart and "@" not in chart)
    version = str(network.cilium_version or (VERSION if needs_version else ""))
    return ReleaseOptions(chart, repository, version, "kube-system", network.cilium_values)


def defaults(context: HostContext) -> dict[str, Any]:
    kube, network = context.settings.kube, context.settings.network
    ranges = {cidr.version: str(cidr) for cidr in kube.pod_cidrs}
    found = {
        "ipam": {"mode": "kubernetes"},
        "kubeProxyReplacement": not context.settings.proxy.enabled,
        "nodePort": {"range": kube.node_port_range.replace("-", ",")},
        "hubble": {"peerService": {"clusterDomain": kube.domain}},
        # Two operators cannot share a node, and only the number of control planes is the same under any --limit.
        "operator": {"replicas": min(2, len(kube.control_plane_hosts)), "rollOutPods": True},
        # Without these, running pods would not see a change of the values.
        "rollOutCiliumPods": True,
        "envoy": {"rollOutPods": True},
        **({"MTU": network.mtu} if network.mtu else {}),
        **({} if 4 in ranges else {"underlayProtocol": "ipv6"}),
        **_api_values(context),
    }
    for family in (4, 6):
        found[f"ipv{family}"] = {"enabled": family in ranges}
        found[f"enableIPv{family}Masquerade"] = network.masquerade and family in ranges
    return {**found, **{f"ipv{family}NativeRoutingCIDR": cidr for family, cidr in ranges.items()}}


def unknown(context: HostContext) -> list[list[str]]:
    """A control plane that cannot be reached must not drop out of the list, which would restart every agent."""
    hosts = context.settings.kube.control_plane_hosts
    is_partial = _lists_control_planes(context) and len(context.members_of(hosts)) < len(hosts)
    return [["k8s", "apiServerURLs"]] if is_partial else []


def _lists_control_planes(context: HostContext) -> bool:
    """The list would win over an address that the user's values give."""
    kube = context.settings.kube
    return not kube.api_endpoint and len(kube.control_plane_hosts) > 1 and not _has_own_api_host(context)


def _has_own_api_host(context: HostContext) -> bool:
    return any(_given(context, path, "") for path in ("k8sServiceHost", "k8sServiceHostRef.name"))


def _api_values(context: HostContext) -> dict[str, Any]:
    """Cilium needs the API's own address, because without kube-proxy no Service works before Cilium does."""
    kube = context.settings.kube
    if _lists_control_planes(context):
        urls = sorted(member.api_url for member in context.members_of(kube.control_plane_hosts))
        return {"k8s": {"apiServerURLs": " ".join(urls)}}
    url = urlsplit(kube.api_endpoint or context.member.api_url)
    # The chart refuses a host beside a reference to one.
    host = {} if _has_own_api_host(context) else {"k8sServiceHost": url.hostname}
    return {**host, "k8sServicePort": url.port or 443}


def requirements(context: HostContext) -> Requirements:
    if not is_chosen(context):
        return Requirements()
    ports = [f"{_given(context, 'clusterHealthPort', _HEALTH_PORT)}/tcp"]
    if _given(context, "routingMode", "tunnel") == "tunnel":
        usual = _TUNNEL_PORTS.get(str(_given(context, "tunnelProtocol", "")), _TUNNEL_PORTS["vxlan"])
        ports.append(f"{_given(context, 'tunnelPort', 0) or usual}/udp")
    if _given(context, "hubble.enabled", True):
        ports.append(f"{_HUBBLE_PORT}/tcp")
    if _given(context, "encryption.enabled", False) and _given(context, "encryption.type", "") == "wireguard":
        ports.append(f"{_WIREGUARD_PORT}/udp")
    return Requirements(open_ports=ports)


def check(context: HostContext, problems: Problems) -> None:
    network, chosen = context.settings.network, context.settings.kube.network
    if not is_chosen(context):
        for name in ("cilium_values", "cilium_chart", "cilium_repo", "cilium_version"):
            if getattr(network, name):
                problems.add(f"network_{name}: it is not used while kube_network is {chosen}; set that to cilium")
        return
    if uses_node_ranges(context) and not context.settings.controller_manager.allocate_node_cidrs:
        problems.add("controller_manager_allocate_node_cidrs: Cilium needs it, or another ipam.mode in its values")
    if not context.settings.proxy.enabled and not values.as_boolean(_given(context, "kubeProxyReplacement", True)):
        problems.add(
            "network_cilium_values: kubeProxyReplacement is off, as is proxy_enabled, so no Service would work"
        )
    if not context.settings.apiserver.allow_privileged and _given(context, "bpf.autoMount.enabled", True):
        problems.add("apiserver_allow_privileged: Cilium needs it, because a privileged container mounts /sys/fs/bpf")
    is_old = network.cilium_version and network.cilium_version.series < _FIRST_WITH_API_URLS
    if is_old and not context.settings.proxy.enabled and _lists_control_planes(context):
        problems.add(
            f"network_cilium_version: without kube-proxy, {network.cilium_version} needs one address of the API; "
            "set kube_api_endpoint, or use 1.18 or newer"
        )
    for key in ("tunnelPort", "clusterHealthPort"):
        with problems.about(f"network_cilium_values: {key}"):
            values.integer(_given(context, key, 0), 0, 65535)


def _given(context: HostContext, path: str, default: object) -> object:
    found: object = context.settings.network.cilium_values
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    return default if found in (None, "") else found


DEFINITION = Definition(role="network", options=None, hosts=Hosts.NODES, requirements=requirements, check=check)
