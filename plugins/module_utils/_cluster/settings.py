"""All variables of one host, read and checked against each other."""

from __future__ import annotations

import ipaddress
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._base import addresses
from .._base.errors import InvalidInput, Problems
from .._base.options import fields_of, read_options
from .._base.versions import Version, kubernetes_version
from .._components.cfssl import CfsslOptions
from .._components.common import options
from .._components.common.cluster_options import ClusterOptions, HostOptions
from .._components.joining import JoiningOptions
from .._components.pki import PkiOptions, RotationOptions
from . import kubespray

# Each prefix of variables; all but `kube` are also the name of a role.
SECTIONS: dict[str, type] = {
    "kube": ClusterOptions,
    "host": HostOptions,
    "pki": PkiOptions,
    "containerd": options.ContainerdOptions,
    "etcd": options.EtcdOptions,
    "apiserver": options.ApiserverOptions,
    "controller_manager": options.ControllerManagerOptions,
    "scheduler": options.SchedulerOptions,
    "balancer": options.BalancerOptions,
    "kubelet": options.KubeletOptions,
    "proxy": options.ProxyOptions,
    "network": options.NetworkOptions,
    "addons": options.AddonsOptions,
    "rotate_ca": RotationOptions,
    "joining": JoiningOptions,
    "cfssl": CfsslOptions,
    "credential_provider": options.ProviderOptions,
}
VARIABLES = frozenset(f"{prefix}_{field.name}" for prefix, cls in SECTIONS.items() for field in fields_of(cls))
# How many minor versions a kubelet or kube-proxy may be behind the API server.
NODE_LAG = 3


def serves(api: Version, node: Version) -> bool:
    return api.minor - NODE_LAG <= node.minor <= api.minor


@dataclass(frozen=True)
class Settings:
    kube: ClusterOptions
    host: HostOptions
    pki: PkiOptions
    containerd: options.ContainerdOptions
    etcd: options.EtcdOptions
    apiserver: options.ApiserverOptions
    controller_manager: options.ControllerManagerOptions
    scheduler: options.SchedulerOptions
    balancer: options.BalancerOptions
    kubelet: options.KubeletOptions
    proxy: options.ProxyOptions
    network: options.NetworkOptions
    addons: options.AddonsOptions
    rotate_ca: RotationOptions
    joining: JoiningOptions
    cfssl: CfsslOptions
    credential_provider: options.ProviderOptions

    @property
    def etcd_hosts(self) -> list[str]:
        return self.kube.etcd_hosts or ([] if self.apiserver.etcd_servers else self.kube.control_plane_hosts)

    @property
    def dns_address(self) -> str:
        return self.addons.coredns_cluster_ip or str(self.kube.service_cidrs[0].network_address + 10)

    @property
    def kubelet_version(self) -> Version:
        cluster, image = self.kube.version, self.kubelet.image
        problems, own = Problems(), cluster
        with problems.about("kubelet_image"):
            if image:
                own = kubernetes_version(image.partition("@")[0].rpartition("/")[2].partition(":")[2])
            if not serves(cluster, own):
                raise InvalidInput(
                    f"a kubelet {own} is newer than the cluster's {cluster}, or over {NODE_LAG} minor versions older"
                )
        problems.raise_if_any()
        return own

    @property
    def kubelet_gates(self) -> dict[str, bool]:
        in_config = self.kubelet.extra_config.get("featureGates")
        return {
            **self.kube.feature_gates,
            **self.kubelet.feature_gates,
            **(in_config if isinstance(in_config, dict) else {}),
        }

    def proxy_environment(self, own_network: Sequence[str] = ()) -> dict[str, str]:
        kube = self.kube
        if not kube.http_proxy and not kube.https_proxy:
            return {}
        own = ["localhost", "127.0.0.1", "::1", ".svc", f".{kube.domain}", *own_network]
        endpoint = [addresses.host_of(kube.api_endpoint)] if kube.api_endpoint else []
        direct = [*own, *map(str, kube.pod_cidrs + kube.service_cidrs), *endpoint, *kube.no_proxy]
        # Python's downloader does not understand ranges there.
        mirror = addresses.host_of(kube.artifact_mirror)
        if addresses.is_address(mirror) and any(_is_range_with(mirror, entry) for entry in direct):
            direct.append(mirror)
        lower = {
            "http_proxy": kube.http_proxy,
            "https_proxy": kube.https_proxy or kube.http_proxy,
            "no_proxy": ",".join(dict.fromkeys(direct)),
        }
        return {spelling: value for name, value in lower.items() if value for spelling in (name, name.upper())}

    def shared(self) -> dict[str, str]:
        """The values that must be the same on every host."""
        kube = self.kube
        return {
            "kube_version": str(kube.version),
            "kube_pod_cidrs": ", ".join(map(str, kube.pod_cidrs)),
            "kube_service_cidrs": ", ".join(map(str, kube.service_cidrs)),
            "kube_domain": kube.domain,
            "kube_network": kube.network,
            "network_flannel_backend": self.network.flannel_backend,
            "joining_enabled": str(self.joining.enabled),
            "joining_token_groups": ", ".join(self.joining.token_groups),
            "kube_api_endpoint": kube.api_endpoint,
            "addons_coredns_cluster_ip": self.addons.coredns_cluster_ip,
        }


def read_settings(variables: Mapping[str, Any], problems: Problems) -> Settings:
    given = kubespray.translated(variables)
    sections: dict[str, Any] = {
        prefix: read_options(cls, given, problems, f"{prefix}_") for prefix, cls in SECTIONS.items()
    }
    settings = Settings(**sections)
    _check_ranges(settings, problems)
    if settings.kube.etcd_hosts and settings.apiserver.etcd_servers:
        problems.add("apiserver_etcd_servers: the hosts of the group etcd would run for nobody; drop one of the two")
    return settings


def _check_ranges(settings: Settings, problems: Problems) -> None:
    kube, manager = settings.kube, settings.controller_manager
    for pods, services in itertools.product(kube.pod_cidrs, kube.service_cidrs):
        if pods.version == services.version and pods.overlaps(services):
            problems.add(f"kube_pod_cidrs: {pods} overlaps kube_service_cidrs {services}; choose separate ranges")
    pod_families, service_families = (
        [cidr.version for cidr in cidrs] for cidrs in (kube.pod_cidrs, kube.service_cidrs)
    )
    if pod_families != service_families or len(set(pod_families)) != len(pod_families):
        problems.add(
            "kube_pod_cidrs and kube_service_cidrs need one range a family, with the families in the same order"
        )
    for pods in kube.pod_cidrs:
        mask = manager.node_cidr_mask_size_ipv4 if pods.version == 4 else manager.node_cidr_mask_size_ipv6
        if manager.allocate_node_cidrs and not mask - 16 <= pods.prefixlen <= mask:
            problems.add(
                f"kube_pod_cidrs: {pods} cannot be cut into 1 to 65536 parts of /{mask}; "
                f"change it or controller_manager_node_cidr_mask_size_ipv{pods.version}"
            )
    for services in kube.service_cidrs:
        if not 16 <= services.num_addresses <= 1 << 20:
            smallest, largest = services.max_prefixlen - 4, services.max_prefixlen - 20
            problems.add(f"kube_service_cidrs: {services} must have a prefix from /{largest} to /{smallest}")
    if not addresses.within(settings.dns_address, kube.service_cidrs[0]) and settings.addons.coredns_cluster_ip:
        problems.add(f"addons_coredns_cluster_ip: {settings.dns_address} is outside {kube.service_cidrs[0]}")
    for upstream in settings.addons.coredns_upstreams:
        if ipaddress.ip_address(upstream).is_loopback:
            problems.add(f"addons_coredns_upstreams: {upstream} is CoreDNS itself inside its pod; name the real server")
    if kube.network == "routed" and not manager.allocate_node_cidrs:
        problems.add("controller_manager_allocate_node_cidrs: the routed network needs it; or set kube_network to none")


def _is_range_with(ip: str, entry: str) -> bool:
    try:
        return addresses.within(ip, ipaddress.ip_network(entry, strict=False))
    except ValueError:
        return False
