"""The values of one host's variables, and what follows from several of them together."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING

from ..._base import addresses, codec
from ..._base.errors import InvalidInput, Problems
from ..._base.versions import Version, kubernetes_version
from .options import ClusterOptions, HostOptions

if TYPE_CHECKING:
    from ..addons import AddonsOptions
    from ..apiserver import ApiserverOptions
    from ..balancer import BalancerOptions
    from ..cfssl import CfsslOptions
    from ..containerd import ContainerdOptions
    from ..controller_manager import ControllerManagerOptions
    from ..etcd import EtcdOptions
    from ..joining import JoiningOptions
    from ..kubelet import KubeletOptions
    from ..network import NetworkOptions
    from ..pki import PkiOptions
    from ..proxy import ProxyOptions
    from ..renewal import RenewalOptions
    from ..rotate_ca import RotationOptions
    from ..scheduler import SchedulerOptions

# A kubelet or kube-proxy may be this many minor versions behind the API server.
NODE_LAG = 3


def serves(api: Version, node: Version) -> bool:
    return api.minor - NODE_LAG <= node.minor <= api.minor


def version_of_image(image: str) -> Version:
    return kubernetes_version(image.partition("@")[0].rpartition("/")[2].partition(":")[2])


def summary(given: Mapping[str, object], key: bytes) -> str:
    """Returns a mapping's keys and a keyed digest, by which hosts compare values that may be secret."""
    digest = hmac.new(key, codec.dumps(given).encode(), "sha256").hexdigest()[:8]
    return f"{', '.join(sorted(given))} (digest {digest})" if given else ""


class Settings(SimpleNamespace):
    """Has an attribute for each role of the registry. The list below is only for mypy, and need not be whole."""

    kube: ClusterOptions
    host: HostOptions
    pki: PkiOptions
    containerd: ContainerdOptions
    etcd: EtcdOptions
    apiserver: ApiserverOptions
    controller_manager: ControllerManagerOptions
    scheduler: SchedulerOptions
    balancer: BalancerOptions
    kubelet: KubeletOptions
    proxy: ProxyOptions
    network: NetworkOptions
    addons: AddonsOptions
    rotate_ca: RotationOptions
    joining: JoiningOptions
    renewal: RenewalOptions
    cfssl: CfsslOptions
    # These variables of versions are unset. Each has its default, or "" if that follows from `kube_version`.
    default_versions: dict[str, str]
    # An upgrade moves those to their defaults, and any other run keeps what the cluster has.
    upgrading: bool

    @property
    def etcd_hosts(self) -> list[str]:
        return self.kube.etcd_hosts or ([] if self.apiserver.etcd_servers else self.kube.control_plane_hosts)

    @property
    def vip_url(self) -> str:
        """The API's URL on its virtual address, if it has one."""
        address = self.kube.api_vip
        return address and "https://" + addresses.host_port(address, self.apiserver.secure_port)

    @property
    def api_endpoint(self) -> str:
        """The API's URL that outlasts any one control plane, if it has one."""
        return self.kube.api_endpoint or self.vip_url

    @property
    def dns_address(self) -> str:
        return self.addons.coredns_cluster_ip or str(self.kube.service_cidrs[0].network_address + 10)

    @property
    def kubelet_version(self) -> Version:
        cluster, image = self.kube.version, self.kubelet.image
        problems, own = Problems(), cluster
        with problems.about("kubelet_image"):
            if image:
                own = version_of_image(image)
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

    def with_options(self, **by_role: object) -> Settings:
        return Settings(**{**vars(self), **by_role})

    def proxy_environment(self, own_network: Sequence[str] = ()) -> dict[str, str]:
        kube = self.kube
        if not kube.http_proxy and not kube.https_proxy:
            return {}
        own = ["localhost", "127.0.0.1", "::1", ".svc", f".{kube.domain}", *own_network]
        endpoint = [addresses.host_of(url) for url in (kube.api_endpoint, self.vip_url) if url]
        direct = [*own, *map(str, kube.pod_cidrs + kube.service_cidrs), *endpoint, *kube.no_proxy]
        # urllib does not understand ranges in no_proxy, so a mirror inside one is listed by its address.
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
        """Returns the values that must be the same on every host."""
        kube = self.kube
        return {
            "kube_version": str(kube.version),
            "kube_pod_cidrs": ", ".join(map(str, kube.pod_cidrs)),
            "kube_service_cidrs": ", ".join(map(str, kube.service_cidrs)),
            "kube_domain": kube.domain,
            "kube_network": kube.network,
            "network_encapsulation": self.network.encapsulation,
            "network_flannel_backend": self.network.flannel_backend,
            "joining_enabled": str(self.joining.enabled),
            "joining_token_groups": ", ".join(self.joining.token_groups),
            "kube_api_endpoint": kube.api_endpoint,
            "kube_api_vip": kube.api_vip,
            # The virtual address has one port, whichever host holds it, and the workers must know that port too.
            **({"apiserver_secure_port": str(self.apiserver.secure_port)} if kube.api_vip else {}),
            "addons_coredns_cluster_ip": self.addons.coredns_cluster_ip,
        }


def _is_range_with(ip: str, entry: str) -> bool:
    try:
        return addresses.within(ip, ipaddress.ip_network(entry, strict=False))
    except ValueError:
        return False
