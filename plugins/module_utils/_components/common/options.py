"""The variables of each component's role."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._base import addresses, paths, values
from ..._base.errors import InvalidInput
from ..._base.flags import EXTRA_ARGS
from ..._base.options import (
    ADDRESS,
    BOOLEAN,
    GATES,
    MAPPING,
    PATH,
    PORT,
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
from ..._base.versions import Version, at_least, version
from ..._kubelet import node
from .. import user_cni
from .cluster_options import KUBECONFIG, SANS, SECRET, VERBOSITY, WORD, KubeconfigOptions

_VERSION = Kind(version)
_SERVING_CERT = "A serving certificate to use in place of the issued one."
_SERVING_KEY = "The key of that serving certificate."


def _registry_host(value: object) -> str:
    host = re.sub(r"^https?://", "", values.text(value)).rstrip("/")
    if not re.fullmatch(r"_default|(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?", host):
        raise InvalidInput(f"{addresses.without_password(str(value))!r} is not a registry's host, or host and port")
    return "docker.io" if host in ("index.docker.io", "registry-1.docker.io") else host


def _mirror(value: object) -> str:
    if "@" in addresses.url(value):
        raise InvalidInput("must not hold a login; give the mirror an entry of its own, with username and password")
    return values.text(value).rstrip("/")


def _addons(value: object) -> dict[str, Any]:
    """Files are read and text is parsed only where the addons are planned."""
    given = values.mapping(value)
    if "apiVersion" in given:
        raise InvalidInput("it is one object; put it under a name for the addon")
    return given


_ADDONS = Kind(_addons, {"type": "dict"})


def _corefile(value: object) -> str:
    return values.verbatim(value).lstrip("\ufeff").replace("\r\n", "\n")


def _pem_or_path(value: object) -> str:
    return values.absolute_path(value) if values.text(value).startswith("/") else values.pem(value)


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
class Registry:
    host: str = option(Kind(_registry_host), "", "The registry's host and port, or V(_default) for all others.")
    mirror: list[str] = option(list_of(Kind(_mirror)), [], "Mirrors to try first. Each uses its own host's entry.")
    plain_http: bool = option(BOOLEAN, False, "Use http.")
    ca_cert: str = option(Kind(_pem_or_path), "", "The registry's CA, as PEM text or a path on the host.")
    validate_certs: bool = option(BOOLEAN, True, "Verify the registry's certificate.")
    username: str = option(TEXT, "", "The login.")
    password: str = option(SECRET, "", "The password.")
    identity_token: str = option(SECRET, "", "A refresh token, in place of a login.")


@dataclass(frozen=True)
class ContainerdOptions(DaemonOptions):
    version: Version = option(Kind(partial(at_least, oldest=(1, 7))), "2.3.4", "The containerd release, 1.7 or newer.")
    runc_version: Version = option(_VERSION, "1.4.3", "The runc release.")
    sandbox_image: str = option(WORD, "", "The pause image. By default the one of C(kube_version).")
    registries: list[Registry] = option(list_of(record(Registry, "host")), [], "Mirrors, CAs and logins of registries.")
    mirror: str = option(Kind(_mirror), "", "A registry that is asked first for every image, as after C(restore).")
    restrict_oom_score_adj: bool = option(BOOLEAN, False, "For hosts without CAP_SYS_RESOURCE, such as containers.")
    extra_config: dict[str, Any] = option(MAPPING, {}, "Laid over C(config.toml) at every depth.")


@dataclass(frozen=True)
class EtcdOptions(DaemonOptions):
    version: Version | None = option(
        Kind(partial(at_least, oldest=(3, 5))), None, "The etcd release. By default the one of C(kube_version)."
    )
    feature_gates: dict[str, bool] = option(GATES, {}, "etcd's own feature gates, from etcd 3.6.")
    data_dir: str = option(PATH, "/var/lib/etcd", "Where the data is.")
    client_port: int = option(PORT, 2379, "The port for API servers.")
    peer_port: int = option(PORT, 2380, "The port for other members.")
    rejoin: list[str] = option(
        TEXTS, [], "Members, by node name, that join anew if they are unhealthy. Their old data is kept aside."
    )
    extra_sans: list[str] = option(SANS, [], "More names and addresses for its certificates.")


@dataclass(frozen=True)
class ApiserverOptions(ProgramOptions):
    advertise_address: str = option(ADDRESS, "", "The address that others use. By default the node's.")
    bind_address: str = option(ADDRESS, "0.0.0.0", "The address to listen on.")
    secure_port: int = option(PORT, 6443, "The port to listen on.")
    extra_sans: list[str] = option(SANS, [], "More names and addresses for its certificate.")
    allow_privileged: bool = option(BOOLEAN, True, "Allow privileged containers, which most CNI and CSI drivers need.")
    api_audiences: list[str] = option(TEXTS, [], "The audiences that tokens must have. By default the issuer.")
    authorization_mode: list[str] = option(
        list_of(one_of("Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow", "AlwaysDeny")),
        ["Node", "RBAC"],
        "The authorizers, in order.",
    )
    authorization_policy: list[dict[str, Any]] = option(list_of(MAPPING), [], "The policies of the ABAC authorizer.")
    webhook_config: str = option(PATH, "", "The kubeconfig of the Webhook authorizer.")
    token_auth_file: str = option(PATH, "", "A file of static tokens.")
    enable_admission_plugins: list[str] = option(TEXTS, [], "Plugins to add to the default ones and NodeRestriction.")
    disable_admission_plugins: list[str] = option(TEXTS, [], "Admission plugins to turn off.")
    runtime_config: dict[str, bool] = option(GATES, {}, "API groups to turn on or off.")
    preferred_address_types: list[str] = option(
        list_of(one_of("InternalIP", "ExternalIP", "Hostname", "InternalDNS", "ExternalDNS")),
        ["InternalIP", "ExternalIP", "Hostname"],
        "Which of a node's addresses reaches its kubelet.",
    )
    etcd_servers: list[str] = option(list_of(URL), [], "An etcd of your own. Then the playbooks run none.")
    etcd_ca_file: str = option(PATH, paths.certificate("etcd/ca"), "The CA that etcd is verified with.")
    etcd_cert_file: str = option(PATH, paths.certificate("apiserver-etcd-client"), "The client certificate for etcd.")
    etcd_key_file: str = option(PATH, paths.key("apiserver-etcd-client"), "Its key.")
    client_ca_file: str = option(PATH, paths.CLUSTER_CA, "The CAs of client certificates.")
    tls_cert_file: str = option(PATH, paths.certificate("apiserver"), "The serving certificate.")
    tls_key_file: str = option(PATH, paths.key("apiserver"), "Its key.")
    kubelet_client_ca_file: str = option(PATH, paths.CLUSTER_CA, "The CA that kubelets are verified with.")
    kubelet_client_cert_file: str = option(
        PATH, paths.certificate("apiserver-kubelet-client"), "The client certificate for kubelets."
    )
    kubelet_client_key_file: str = option(PATH, paths.key("apiserver-kubelet-client"), "Its key.")
    proxy_client_cert_file: str = option(
        PATH, paths.certificate("front-proxy-client"), "The client certificate for aggregated API servers."
    )
    proxy_client_key_file: str = option(PATH, paths.key("front-proxy-client"), "Its key.")
    service_account_issuer: str = option(TEXT, "", "The issuer of tokens. By default the API's URL inside the cluster.")
    service_account_key_file: str = option(PATH, f"{paths.PKI}/sa.pub", "The keys that tokens are verified with.")
    service_account_signing_key_file: str = option(PATH, paths.key("sa"), "The key that signs tokens.")


@dataclass(frozen=True)
class ControllerOptions(ClientOptions):
    enabled: bool = option(BOOLEAN, True, "False stops and removes it.")
    bind_address: str = option(ADDRESS, "127.0.0.1", "The address of its health and metrics endpoints.")
    leader_elect: bool = option(BOOLEAN, True, "Let only one control plane's copy act at a time.")
    tls_cert_file: str = option(PATH, "", _SERVING_CERT)
    tls_key_file: str = option(PATH, "", _SERVING_KEY)


@dataclass(frozen=True)
class ControllerManagerOptions(ControllerOptions):
    secure_port: int = option(PORT, 10257, "The port of its health and metrics endpoints.")
    allocate_node_cidrs: bool = option(BOOLEAN, True, "Give each node a part of C(kube_pod_cidrs).")
    node_cidr_mask_size_ipv4: int = option(number(8, 30), 24, "The prefix length of a node's IPv4 part.")
    node_cidr_mask_size_ipv6: int = option(number(32, 126), 64, "The prefix length of a node's IPv6 part.")
    root_ca_file: str = option(PATH, paths.CLUSTER_CHAIN, "The CAs that pods verify the API server with.")
    service_account_key_file: str = option(PATH, paths.key("sa"), "The key that signs tokens kept in Secrets.")


@dataclass(frozen=True)
class SchedulerOptions(ControllerOptions):
    secure_port: int = option(PORT, 10259, "The port of its health and metrics endpoints.")
    authentication_kubeconfig: str = option(PATH, "", "For checking who calls those endpoints. By default its own.")
    authorization_kubeconfig: str = option(PATH, "", "For checking their rights. By default its own.")


@dataclass(frozen=True)
class BalancerOptions:
    port: int = option(PORT, 7445, "Where it listens on 127.0.0.1.")
    check_seconds: int = option(number(1, 60), 2, "How often it asks each API server whether it is ready.")


@dataclass(frozen=True)
class KubeletOptions(ClientOptions):
    address: str = option(ADDRESS, "0.0.0.0", "The address to listen on.")
    healthz_bind_address: str = option(ADDRESS, "127.0.0.1", "The address of its health endpoint.")
    healthz_port: int = option(PORT, 10248, "The port of its health endpoint.")
    node_ips: list[str] = option(list_of(ADDRESS), [], "The node's addresses, in place of C(kube_node_subnets).")
    cluster_dns: list[str] = option(list_of(ADDRESS), [], "The DNS servers of pods. By default CoreDNS's Service.")
    cluster_domain: str = option(Kind(addresses.dns_name), "", "By default C(kube_domain).")
    resolv_conf: str = option(PATH, "", "The resolver file for pods. By default one that names no loopback server.")
    container_runtime_endpoint: str = option(TEXT, f"unix://{paths.RUNTIME_SOCKET}", "The runtime's socket.")
    client_ca_file: str = option(PATH, paths.CLUSTER_CA, "The CAs of client certificates.")
    tls_cert_file: str = option(PATH, paths.certificate("kubelet"), "The serving certificate.")
    tls_key_file: str = option(PATH, paths.key("kubelet"), "Its key.")
    register_node: bool = option(BOOLEAN, True, "Create the Node object.")
    unschedulable: bool = option(BOOLEAN, False, "Keep the node cordoned.")
    labels: dict[str, str] = option(node.LABELS, {}, "The node's labels.")
    taints: list[dict[str, str]] = option(
        node.TAINTS, [], "The node's taints, each as C(key=value:Effect) or with C(key), C(value) and C(effect)."
    )
    image: str = option(WORD, "", "A kubelet image. Its tag gives the kubelet's version, in place of C(kube_version).")
    binary_from_image: bool = option(BOOLEAN, False, "Take the binary out of O(kubelet_image); do not download it.")
    image_binary_path: str = option(PATH, "/usr/local/bin/kubelet", "Where the binary is in that image.")
    extra_mounts: list[dict[str, Any]] = option(
        list_of(MAPPING), [], "Mounts to make before it starts: C(source), C(destination), C(type) and C(options)."
    )
    cloud_provider_external: bool = option(BOOLEAN, False, "Leave the node's initialization to a cloud controller.")
    manifests: dict[str, dict[str, Any]] = option(map_of(MAPPING, values.mapping), {}, "Static pods, by file name.")
    extra_config: dict[str, Any] = option(MAPPING, {}, "More KubeletConfiguration fields.")


@dataclass(frozen=True)
class ProxyOptions(ClientOptions):
    enabled: bool = option(BOOLEAN, True, "False stops and removes it, for a network that replaces it.")
    mode: str = option(
        one_of("nftables", "iptables", "ipvs"), "", "By default nftables, or iptables before Linux 5.13."
    )
    bind_address: str = option(ADDRESS, "", "The node's address, as kube-proxy sees it. By default the Node's.")
    hostname: str = option(Kind(node.node_name), "", "By default the node's name.")


@dataclass(frozen=True)
class NetworkOptions:
    cni_version: Version = option(_VERSION, "1.9.1", "The release of the CNI plugins.")
    cni_config: dict[str, Any] = option(
        Kind(user_cni.read, {"type": "raw"}), {}, "With C(kube_network=cni), this node's config: a mapping or JSON."
    )
    mtu: int | None = option(number(576, 65535), None, "The pods' MTU. By default that of the node's link.")
    masquerade: bool = option(BOOLEAN, True, "Give traffic that leaves the pod network the node's address.")
    checks: bool = option(
        BOOLEAN, True, "Check that a Service and DNS answer on the node, and that a pod starts there."
    )
    verbosity: int | None = option(VERBOSITY, None, "From 2, every route is logged. By default C(kube_verbosity).")
    kubeconfig: KubeconfigOptions = option(KUBECONFIG, {}, "How the route keeper or flannel reaches the API.")
    flannel_version: Version = option(_VERSION, "0.28.4", "The release of flannel.")
    flannel_cni_version: Version = option(_VERSION, "1.7.1-flannel1", "The release of flannel's CNI plugin.")
    flannel_backend: str = option(
        one_of("vxlan", "host-gw", "wireguard"), "vxlan", "How flannel carries packets between nodes."
    )
    flannel_extra_args: dict[str, Any] = option(EXTRA_ARGS, {}, "More flags for flanneld.")


@dataclass(frozen=True)
class AddonsOptions:
    manifests: dict[str, Any] = option(
        _ADDONS, {}, "Addons by name. Each is an object, YAML text, a path on the controller, or a list of these."
    )
    bootstrap: dict[str, Any] = option(_ADDONS, {}, "The same, for RBAC: applied first, and by the administrator.")
    prune_data: bool = option(BOOLEAN, False, "Also prune Namespaces, CRDs, volumes and claims, with all they hold.")
    coredns_enabled: bool = option(BOOLEAN, True, "False removes CoreDNS.")
    coredns_version: Version | None = option(_VERSION, None, "By default the one of C(kube_version).")
    coredns_image: str = option(WORD, "", "The image, in place of the one of that version.")
    coredns_replicas: int = option(number(0, 1000), 2, "The number of pods.")
    coredns_cluster_ip: str = option(ADDRESS, "", "The Service's address. By default the tenth of its range.")
    coredns_upstreams: list[str] = option(
        list_of(ADDRESS), [], "Where other names are resolved. By default the node's."
    )
    coredns_corefile: str = option(Kind(_corefile), "", "A whole Corefile, in place of the generated one.")
    coredns_reconcile_mode: str = option(
        one_of("Reconcile", "EnsureExists"), "Reconcile", "V(EnsureExists) leaves your edits in the cluster alone."
    )
    coredns_verbosity: int | None = option(VERBOSITY, None, "From 4, queries are logged. By default C(kube_verbosity).")
    coredns_extra_args: dict[str, Any] = option(EXTRA_ARGS, {}, "More flags for CoreDNS.")
    timeout: int = option(number(), 300, "Seconds to wait for what an object needs, and for Deployments; 0 for none.")


@dataclass(frozen=True)
class ProviderOptions:
    """The role reads and documents its own variables. These are here to be checked before anything changes."""

    providers: object = option(Kind(values.plain), None, "")
    state: str = option(one_of("present", "absent"), "present", "")
