"""Describes what holds for the whole cluster: its version, ranges, domain, registry and endpoint."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Sequence
from typing import Any

from ...._base import addresses, values
from ...._base.errors import InvalidInput
from ...._base.versions import OLDEST_KUBERNETES, version
from ...._components.common.options import ClusterOptions
from ...._kubeadm.programs import APISERVER, CONTROLLER_MANAGER, SCHEDULER, Program
from . import balancer, layout, manifests
from .carried_files import mapping_in
from .description import Cluster, Description, Host

_SAME_FLAG = "give them the same flag"
_TAG = re.compile(r"v?([0-9]+\.[0-9]+\.[0-9]+(?:-(?:alpha|beta|rc)\.[0-9]+)?)(.*)")
_ANY_POD_RANGE = {4: "10.244.0.0/16", 6: "fd00:10:244::/56"}
_DEFAULT_MASKS = {4: "24", 6: "64"}
_LOOPBACK = re.compile(r"https://(?:localhost|127\.0\.0\.1|\[::1\])(?![\w.-])")


def kubeadm_config(cluster: Cluster) -> dict[str, Any]:
    return mapping_in(_data(cluster, "kubeadm-config", "ClusterConfiguration"))


def describe(cluster: Cluster, description: Description) -> None:
    config, defaults, control_planes = kubeadm_config(cluster), ClusterOptions(), layout.running(cluster, APISERVER)
    networking = config.get("networking") or {}
    _describe_version(control_planes, str(config.get("kubernetesVersion", "")), description)
    description.set("kube_domain", networking.get("dnsDomain") or defaults.domain)
    servers = {host.name: host.installation.programs[APISERVER] for host in control_planes}
    services = _ranges(_common(servers, "service-cluster-ip-range", "10.0.0.0/24", description))
    description.set("kube_service_cidrs", services)
    _describe_pod_ranges(cluster, services, networking.get("podSubnet") or "", description)
    ports = _port_range(_common(servers, "service-node-port-range", defaults.node_port_range, description))
    if ports != defaults.node_port_range:
        description.set("kube_node_port_range", ports)
    if (registry := config.get("imageRepository") or defaults.image_registry) != defaults.image_registry:
        description.set("kube_image_registry", registry)
    if endpoint := config.get("controlPlaneEndpoint"):
        _describe_endpoint(cluster, endpoint, servers[control_planes[0].name], description)
    if not layout.runs_etcd(cluster):
        urls = {url for server in servers.values() for url in ",".join(server.flags.get("etcd-servers", [])).split(",")}
        description.set("apiserver_etcd_servers", sorted(urls))
        description.keep("No host of the inventory runs etcd, so it stays yours to run, renew and back up.")


def _describe_version(control_planes: Sequence[Host], configured: str, description: Description) -> None:
    found = {}
    for host in control_planes:
        own = set()
        for name in host.installation.programs.keys() & {APISERVER, CONTROLLER_MANAGER, SCHEDULER}:
            tag = _TAG.fullmatch(manifests.image_tag(host, name)) or _TAG.fullmatch(configured)
            own |= {tag[1]} if tag else set()
            if tag and tag[2]:
                description.change(f"The build {tag[0]} is replaced by Kubernetes' own {tag[1]}.", host.name)
        if len(own) == 1:
            found[host.name] = own.pop()
        elif own:
            description.refuse(f"The control plane mixes {' and '.join(sorted(own))}; finish its upgrade.", host.name)
        else:
            description.refuse("The control plane's images have no version; give each its release's tag.", host.name)
    if common := layout.agreed(found, "the version of Kubernetes", "finish the upgrade with its tool", description):
        description.set("kube_version", common)
        if version(common).series < OLDEST_KUBERNETES:
            oldest = ".".join(map(str, OLDEST_KUBERNETES))
            description.refuse(f"Kubernetes {common} is too old; upgrade to {oldest} or newer with the present tool.")


def _describe_pod_ranges(cluster: Cluster, services: list[str], configured: str, description: Description) -> None:
    hosts = layout.running(cluster, CONTROLLER_MANAGER)
    managers = {host.name: host.installation.programs[CONTROLLER_MANAGER] for host in hosts}
    pods = _ranges(_common(managers, "cluster-cidr", configured, description) or configured)
    if not pods:
        pods = [_ANY_POD_RANGE[addresses.family(cidr)] for cidr in services]
        description.change(
            "The cluster states no range for its pods, so kube_pod_cidrs is a guess; set it to your CNI's range."
        )
    description.set("kube_pod_cidrs", pods)
    # Every host checks the ranges against these variables, so they are not only the control planes'.
    if not values.as_boolean(_common(managers, "allocate-node-cidrs", "false", description)):
        description.set("controller_manager_allocate_node_cidrs", False)
    for family in map(addresses.family, pods):
        of_any_family = _common(managers, "node-cidr-mask-size", _DEFAULT_MASKS[family], description)
        mask = _common(managers, f"node-cidr-mask-size-ipv{family}", of_any_family, description)
        if mask.isdecimal() and mask != _DEFAULT_MASKS[family]:
            description.set(f"controller_manager_node_cidr_mask_size_ipv{family}", int(mask))


def _describe_endpoint(cluster: Cluster, endpoint: str, server: Program, description: Description) -> None:
    has_port = not addresses.is_address(endpoint) and re.search(r":[0-9]+$", endpoint)
    written = endpoint if has_port else addresses.host_port(endpoint.strip("[]"), server.flag("secure-port", "6443"))
    if _LOOPBACK.match(f"https://{written}") or _has_local_balancers(cluster):
        description.change(
            f"The nodes reach the API on localhost, so kube_api_endpoint is unset in place of {written}, "
            "and each control plane's admin.conf names its own API server."
        )
        return
    try:
        description.set("kube_api_endpoint", addresses.api_url(written))
    except InvalidInput as error:
        description.refuse(f"The controlPlaneEndpoint {error}; correct it in the ConfigMap kubeadm-config.")


def _has_local_balancers(cluster: Cluster) -> bool:
    """With nginx-proxy, kubespray names its first control plane as the endpoint, though no worker uses that."""
    workers = (host.installation.node for host in cluster.hosts.values() if not host.in_control_plane)
    balanced = (node for node in workers if node and balancer.among(node.manifests))
    servers = [_data(cluster, "kube-proxy", "kubeconfig.conf"), *(node.server for node in balanced)]
    return any(map(_LOOPBACK.search, servers))


def _common(programs: dict[str, Program], flag: str, default: str, description: Description) -> str:
    given = {host: program.flag(flag, default).lower() for host, program in programs.items()}
    return layout.agreed(given, f"--{flag}", _SAME_FLAG, description)


def _ranges(text: str) -> list[str]:
    return [str(ipaddress.ip_network(cidr.strip(), strict=False)) for cidr in text.split(",") if cidr.strip()]


def _port_range(text: str) -> str:
    """Kubernetes also takes the first port and an offset, as in 30000+2767."""
    first, plus, offset = text.partition("+")
    return f"{first}-{int(first) + int(offset)}" if plus else text


def _data(cluster: Cluster, config_map: str, key: str) -> str:
    return str((cluster.objects.config_maps.get(config_map, {}).get("data") or {}).get(key, ""))
