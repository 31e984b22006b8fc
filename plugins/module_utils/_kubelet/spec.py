"""Renders Talos's KubeletSpec for a systemd host."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base import addresses, flags, paths, values
from .._base.errors import InvalidInput, Problems
from .._base.options import ADDRESS, GATES, MAPPING, TEXT, Kind, list_of, option
from .._base.versions import Version, kubernetes_version
from . import node

IMAGE_REPOSITORY = "ghcr.io/siderolabs/kubelet"
CONFIG = f"{paths.KUBERNETES}/kubelet.yaml"
KUBECONFIG = f"{paths.KUBERNETES}/kubelet.conf"
BOOTSTRAP_KUBECONFIG = f"{paths.KUBERNETES}/bootstrap-kubelet.conf"
STATIC_PODS = f"{paths.KUBERNETES}/manifests"
PROVIDER_CONFIG = f"{paths.KUBERNETES}/kubelet-credentialproviderconfig.yaml"
PROVIDER_BIN = "/usr/local/lib/kubelet/credentialproviders"
PORT = 10250

DENIED_ARGS = (
    "bootstrap-kubeconfig",
    "cert-dir",
    "config",
    "container-runtime",
    "container-runtime-endpoint",
    "kubeconfig",
)
# Each protected field, with the flags that would undo it.
PROTECTED = {
    "apiVersion": ("config-dir",),
    "authentication": ("anonymous-auth", "authentication-token-webhook", "client-ca-file"),
    "authorization": ("authorization-mode",),
    "cgroupRoot": ("cgroup-root",),
    "kind": (),
    "kubeletCgroups": ("kubelet-cgroups",),
    "port": ("port",),
    "protectKernelDefaults": ("protect-kernel-defaults",),
    "resolvConf": ("resolv-conf",),
    "rotateCertificates": ("rotate-certificates",),
    "seccompDefault": ("seccomp-default",),
    "staticPodPath": ("pod-manifest-path",),
    "systemCgroups": ("system-cgroups",),
}


@dataclass(frozen=True)
class Request:
    version: Version | None = option(Kind(kubernetes_version), None, "The kubelet's version.")
    image: str = option(TEXT, "", "The kubelet's image, whose tag gives the version.")
    hostname: str = option(Kind(node.node_name), "", "The host name that the node's name is made from.")
    node_ips: list[str] = option(list_of(ADDRESS), [], "The node's addresses, one a family.")
    cluster_dns: list[str] = option(list_of(ADDRESS), ["10.96.0.10"], "The DNS servers of pods.")
    cluster_domain: str = option(Kind(addresses.dns_name), "cluster.local", "The cluster's DNS domain.")
    extra_args: dict[str, Any] = option(flags.EXTRA_ARGS, {}, "More flags.")
    extra_config: dict[str, Any] = option(MAPPING, {}, "More KubeletConfiguration fields.")
    extra_mounts: list[dict[str, Any]] = option(list_of(MAPPING), [], "OCI mounts.")
    credential_provider_config: dict[str, Any] = option(MAPPING, {}, "A CredentialProviderConfig.")
    feature_gates: dict[str, bool] = option(GATES, {}, "Feature gates.")
    labels: dict[str, str] = option(node.LABELS, {}, "The node's labels.")
    taints: list[dict[str, str]] = option(node.TAINTS, [], "The node's taints.")


@dataclass(frozen=True)
class Placement:
    """What the place where the kubelet runs decides, protected fields included."""

    control_plane: bool = False
    bootstraps: bool = True
    config: Mapping[str, Any] = field(default_factory=dict)
    args: Mapping[str, Any] = field(default_factory=dict)


def render(request: Request, placement: Placement, prefix: str = "") -> dict[str, Any]:
    """`prefix` turns an option's name into that of the variable that the user set."""
    problems = Problems()
    _check(request, prefix, problems)
    with problems.about(f"{prefix}image"):
        version = _version(request)
    problems.raise_if_any()
    return {
        "image": request.image or f"{IMAGE_REPOSITORY}:v{version}",
        "args": _args(request, placement),
        "extraMounts": request.extra_mounts,
        "expectedNodename": "" if "hostname-override" in request.extra_args else request.hostname,
        "config": _config(request, placement),
        "credentialProviderConfig": request.credential_provider_config,
    }


def _version(request: Request) -> Version:
    tag = request.image.partition("@")[0].rpartition("/")[2].partition(":")[2]
    if request.version:
        return request.version
    if not tag:
        raise InvalidInput("give a version, or an image with the version as its tag")
    return kubernetes_version(tag)


def _check(request: Request, prefix: str, problems: Problems) -> None:
    for name in DENIED_ARGS:
        if name in request.extra_args:
            problems.add(f"{prefix}extra_args: {name} is set by the spec; remove it")
    for key, undoing in PROTECTED.items():
        if key in request.extra_config:
            problems.add(f"{prefix}extra_config: {key} is protected; remove it")
        for name in undoing:
            if name in request.extra_args:
                problems.add(f"{prefix}extra_args: {name} would undo protected configuration; remove it")
    if len({addresses.family(ip) for ip in request.node_ips}) < len(request.node_ips):
        problems.add(f"{prefix}node_ips: {', '.join(request.node_ips)} has more than one address of a family")


def _args(request: Request, placement: Placement) -> list[str]:
    providers = bool(request.credential_provider_config)
    defaults = {
        "bootstrap-kubeconfig": BOOTSTRAP_KUBECONFIG if placement.bootstraps else "",
        "cert-dir": "/var/lib/kubelet/pki",
        "config": CONFIG,
        "hostname-override": request.hostname,
        "image-credential-provider-bin-dir": PROVIDER_BIN if providers else "",
        "image-credential-provider-config": PROVIDER_CONFIG if providers else "",
        "kubeconfig": KUBECONFIG,
        "node-ip": ",".join(request.node_ips),
        "node-labels": flags.joined({key: value for key, value in request.labels.items() if node.may_set_itself(key)}),
        **placement.args,
    }
    return flags.render(defaults, request.extra_args)


def _config(request: Request, placement: Placement) -> dict[str, Any]:
    memory = "512Mi" if placement.control_plane else "384Mi"
    defaults = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": "0.0.0.0",
        "authentication": {
            "anonymous": {"enabled": False},
            "webhook": {"enabled": True},
            "x509": {"clientCAFile": paths.CLUSTER_CA},
        },
        "authorization": {"mode": "Webhook"},
        "cgroupDriver": "systemd",
        "clusterDNS": request.cluster_dns,
        "clusterDomain": request.cluster_domain,
        "containerRuntimeEndpoint": f"unix://{paths.RUNTIME_SOCKET}",
        "failSwapOn": False,
        "oomScoreAdj": -450,
        "port": PORT,
        "protectKernelDefaults": True,
        "rotateCertificates": True,
        "seccompDefault": True,
        "serializeImagePulls": False,
        "shutdownGracePeriod": "30s",
        "shutdownGracePeriodCriticalPods": "10s",
        "staticPodPath": STATIC_PODS,
        "streamingConnectionIdleTimeout": "5m0s",
        "systemReserved": {"cpu": "50m", "ephemeral-storage": "256Mi", "memory": memory, "pid": "100"},
        "tlsMinVersion": "VersionTLS13",
    }
    config = {**values.merged(defaults, placement.config), **request.extra_config}
    if request.feature_gates:
        config["featureGates"] = {**request.feature_gates, **config.get("featureGates", {})}
    if request.taints and "register-with-taints" not in request.extra_args:
        given = config.get("registerWithTaints", [])
        taints = given + [taint for taint in request.taints if all(taint["key"] != other["key"] for other in given)]
        config["registerWithTaints"] = sorted(taints, key=lambda taint: taint["key"])
    return dict(sorted(config.items()))
