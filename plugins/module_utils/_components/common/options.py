"""The variables of the whole cluster and of the host, and those that several components have in common."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ..._base import addresses, timeouts, values
from ..._base.addresses import Network
from ..._base.errors import InvalidInput, Problems
from ..._base.flags import EXTRA_ARGS
from ..._base.options import (
    ADDRESS,
    BOOLEAN,
    GATES,
    PATH,
    TEXT,
    TEXTS,
    URL,
    Kind,
    list_of,
    map_of,
    number,
    one_of,
    option,
    record,
)
from ..._base.versions import Version, kubernetes_version, version
from ..._kubelet import node
from .host_files import HOST_FILES, HostFile


def _sha256(value: object) -> str:
    digest = values.text(value).lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise InvalidInput(f"{value!r} is not a SHA-256 of 64 hexadecimal digits")
    return digest


def _port_range(value: object) -> str:
    low, _, high = values.text(value).partition("-")
    if not high or values.integer(low, 1, 65535) >= values.integer(high, 1, 65535):
        raise InvalidInput(f"{value!r} is not a range of ports such as 30000-32767")
    return f"{int(low)}-{int(high)}"


def _word(value: object) -> str:
    if not re.fullmatch(r"\w[\w.+:@/-]*", values.text(value), re.ASCII):
        raise InvalidInput(f"{value!r} is not a name")
    return values.text(value)


def _image_prefix(value: object) -> str:
    return _word(values.text(value).removeprefix("https://").rstrip("/"))


def _sysctls(value: object) -> dict[str, str]:
    problems, settings = Problems(), {}
    for key, given in values.pairs(value).items():
        with problems.about(key):
            switch = {"true": "1", "false": "0"}.get(str(given).lower())
            settings[_word(key)] = switch or " ".join(values.text(given).split())
    problems.raise_if_any()
    return settings


def _network(value: object) -> str:
    if values.text(value).lower() == "calico":
        raise InvalidInput(
            "Calico is installed as a chart: set kube_network to none, and take addons_charts from the recipe in "
            "docs/reference/networks.md, which fits Calico's pool and data plane to the cluster"
        )
    return _NETWORKS.read(value)


_NETWORKS = one_of("routed", "flannel", "cilium", "cni", "none")
RELEASE = Kind(version)
API_URL = Kind(addresses.api_url)
VERBOSITY = number(0, 10)
WORD = Kind(_word)
SECRET = Kind(values.secret, {"type": "str", "no_log": True})
SANS = list_of(Kind(addresses.name_or_address))
CIDRS = list_of(Kind(addresses.network))
PORT_RANGE = Kind(_port_range)
PROXY = Kind(lambda value: addresses.url(value, "http"))


@dataclass(frozen=True)
class KubeconfigOptions:
    server: str = option(API_URL, "", "The API server's URL.")
    ca_file: str = option(PATH, "", "The CA certificates that the API server is verified with.")
    cert_file: str = option(PATH, "", "The client certificate.")
    key_file: str = option(PATH, "", "The client certificate's key.")


KUBECONFIG = record(KubeconfigOptions)


@dataclass(frozen=True)
class ClusterOptions:
    version: Version = option(
        Kind(kubernetes_version),
        "1.36.4",
        "The Kubernetes release, 1.31 or newer. If it is unset, a built cluster or a backup keeps the one that it has.",
    )
    control_plane_hosts: list[str] = option(
        TEXTS, [], "The control planes' inventory names. The playbooks set it from the group C(kube_control_plane)."
    )
    etcd_hosts: list[str] = option(
        TEXTS, [], "The etcd members, by default the control planes. The playbooks set it from the group C(etcd)."
    )
    worker: bool | None = option(
        BOOLEAN,
        None,
        "Whether this host runs workloads; by default, if it is neither control plane nor etcd member. "
        "The playbooks set it from the group C(kube_node).",
    )
    node_name: str = option(
        Kind(node.node_name),
        "",
        "The node's name. By default its inventory name, or its host name if that is an address.",
    )
    node_subnets: list[tuple[bool, Network]] = option(
        list_of(node.SUBNET),
        [],
        "Ranges that choose the node's addresses, in order; C(!) excludes. By default, the default route's link.",
    )
    pod_cidrs: list[Network] = option(CIDRS, ["10.244.0.0/16"], "The pods' addresses, one range a family.")
    service_cidrs: list[Network] = option(CIDRS, ["10.96.0.0/12"], "The Services' addresses, one range a family.")
    node_port_range: str = option(PORT_RANGE, "30000-32767", "The ports of NodePort Services.")
    domain: str = option(Kind(addresses.dns_name), "cluster.local", "The cluster's DNS domain.")
    network: str = option(
        Kind(_network, _NETWORKS.spec),
        "routed",
        "The pod network. V(cni) uses C(network_cni_config), and V(none) leaves it to a CNI that you install.",
    )
    api_endpoint: str = option(
        API_URL, "", "A stable name or address of the API, with an optional port. By default, a local HAProxy."
    )
    api_vip: str = option(
        ADDRESS, "", "A free address on the control planes' link, which the one with a ready API server holds."
    )
    profile: str = option(
        one_of("default", "cis"), "default", "V(cis) meets the CIS benchmark, and turns Pod Security on."
    )
    metrics_address: str = option(
        one_of("localhost", "node"), "localhost", "Where the components' metrics listen. V(node) lets Prometheus in."
    )
    allow_changes: list[str] = option(
        TEXTS, [], "Variables that may change though a live cluster does not survive it, for a migration of your own."
    )
    admin_kubeconfig: str = option(TEXT, "", "A path on the controller to write the admin kubeconfig to.")
    feature_gates: dict[str, bool] = option(GATES, {}, "Feature gates of every Kubernetes component.")
    verbosity: int = option(VERBOSITY, 0, "How much every component logs, from 0 to 10.")
    timeout_factor: float = option(
        Kind(timeouts.read_factor, {"type": "raw"}), 1, "Multiplies every time limit, for slow hosts. From 1 to 100."
    )
    extra_args: dict[str, Any] = option(EXTRA_ARGS, {}, "More flags for every Kubernetes component.")
    kubeconfig: KubeconfigOptions = option(KUBECONFIG, {}, "The default of every API client's kubeconfig.")
    artifact_mirror: str = option(URL, "", "A URL that serves each release file as C(MIRROR/HOST/PATH).")
    artifact_dir: str = option(TEXT, "", "A folder on the controller that holds each release file as C(HOST/PATH).")
    artifact_checksums: dict[str, str] = option(
        map_of(Kind(_sha256)), {}, "SHA-256 by C(HOST/PATH) or URL. Other files are checked with their maker's list."
    )
    image_registry: str = option(
        Kind(_image_prefix), "registry.k8s.io", "Where the sandbox and CoreDNS images come from."
    )
    http_proxy: str = option(PROXY, "", "The proxy for packages, downloads and image pulls.")
    https_proxy: str = option(PROXY, "", "The same for https, by default O(kube_http_proxy).")
    no_proxy: list[str] = option(TEXTS, [], "What to reach directly, besides the cluster's own names and ranges.")


@dataclass(frozen=True)
class HostOptions:
    packages: list[str] = option(list_of(WORD), [], "More packages to install.")
    kernel_modules: list[str] = option(list_of(WORD), [], "More kernel modules to load.")
    sysctls: dict[str, str] = option(Kind(_sysctls, {"type": "raw"}), {}, "More sysctls, or other values for ours.")
    files: list[HostFile] = option(
        HOST_FILES, [], "Files that components read. Each is written, and rolled back, by its component's role."
    )
    disable_swap: bool = option(BOOLEAN, True, "Turn swap off, now and at every boot.")
    manage_firewall: bool = option(BOOLEAN, True, "Open the cluster's ports in firewalld or ufw, where one is on.")


@dataclass(frozen=True)
class DaemonOptions:
    verbosity: int | None = option(VERBOSITY, None, "How much it logs, from 0 to 10. By default C(kube_verbosity).")
    extra_args: dict[str, Any] = option(EXTRA_ARGS, {}, "More flags. A list repeats a flag, and null removes one.")


@dataclass(frozen=True)
class ProgramOptions(DaemonOptions):
    feature_gates: dict[str, bool] = option(GATES, {}, "Feature gates, laid over C(kube_feature_gates).")


@dataclass(frozen=True)
class ClientOptions(ProgramOptions):
    kubeconfig: KubeconfigOptions = option(KUBECONFIG, {}, "How it reaches the API, laid over C(kube_kubeconfig).")


@dataclass(frozen=True)
class ControllerOptions(ClientOptions):
    enabled: bool = option(BOOLEAN, True, "False stops and removes it.")
    bind_address: str = option(ADDRESS, "", "Where its health and metrics listen, in place of C(kube_metrics_address).")
    leader_elect: bool = option(BOOLEAN, True, "Let only one control plane's copy act at a time.")
    tls_cert_file: str = option(PATH, "", "A serving certificate to use in place of the issued one.")
    tls_key_file: str = option(PATH, "", "The key of that serving certificate.")
