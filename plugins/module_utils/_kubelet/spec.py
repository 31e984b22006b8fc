"""Renders Talos's KubeletSpec for a systemd host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .._base import addresses, flags, paths, values
from .._base.addresses import Network
from .._base.errors import InvalidInput, Problems
from .._base.options import ADDRESS, BOOLEAN, GATES, MAPPING, TEXT, Kind, list_of, option
from .._base.versions import Version, kubernetes_version
from . import arguments, conflicts, defaults, field_types, node, protected, schema
from .mounts import read_mounts
from .providers.config import checked_config
from .versions import image_tag, tables

IMAGE_REPOSITORY = "ghcr.io/siderolabs/kubelet"
CONFIG = f"{paths.KUBERNETES}/kubelet.yaml"
KUBECONFIG = f"{paths.KUBERNETES}/kubelet.conf"
BOOTSTRAP_KUBECONFIG = f"{paths.KUBERNETES}/bootstrap-kubelet.conf"
CERT_DIR = "/var/lib/kubelet/pki"
STATIC_PODS = defaults.STATIC_PODS
PROVIDER_CONFIG = f"{paths.KUBERNETES}/kubelet-credentialproviderconfig.yaml"
# The role credential_provider writes this config, which is separate from the spec's.
ADDED_PROVIDERS = f"{paths.KUBERNETES}/credential-providers.json"
PROVIDER_BIN = "/usr/local/lib/kubelet/credentialproviders"
PORT = defaults.PORT
# This replaces a version that is missing or wrong, so that the checks that need no version still run.
ANY_VERSION = Version(1, 99, 0)

_PROVIDER_ARGS = {
    "image-credential-provider-bin-dir": PROVIDER_BIN,
    "image-credential-provider-config": PROVIDER_CONFIG,
}
_RANGES = list_of(Kind(addresses.network))
_HOST_ADDRESSES = list_of(Kind(node.read_address))


@dataclass(frozen=True)
class Request:
    version: Version | None = option(Kind(kubernetes_version), None, "The kubelet's version.")
    image: str = option(TEXT, "", "The kubelet's image, whose tag gives the version.")
    hostname: str = option(Kind(node.node_name), "", "The host name that the node's name is made from.")
    node_ips: list[str] = option(list_of(ADDRESS), [], "The node's addresses, one a family.")
    cluster_dns: list[str] | None = option(list_of(ADDRESS), None, "The DNS servers of pods.")
    cluster_domain: str = option(Kind(addresses.dns_name), "cluster.local", "The cluster's DNS domain.")
    extra_args: dict[str, Any] = option(flags.EXTRA_ARGS, {}, "More flags.")
    extra_config: dict[str, Any] = option(MAPPING, {}, "More KubeletConfiguration fields.")
    extra_mounts: list[dict[str, Any]] = option(list_of(MAPPING), [], "OCI mounts.")
    credential_provider_config: dict[str, Any] = option(MAPPING, {}, "A CredentialProviderConfig.")
    feature_gates: dict[str, bool] = option(GATES, {}, "Feature gates.")
    labels: dict[str, str] = option(node.LABELS, {}, "The node's labels.")
    taints: list[dict[str, str]] = option(node.TAINTS, [], "The node's taints.")
    register_with_fqdn: bool = option(BOOLEAN, True, "Whether the node's name keeps the host name's domain.")
    addresses: list[str] = option(_HOST_ADDRESSES, [], "The host's addresses, to select the node's from.")
    valid_subnets: list[tuple[bool, Network]] = option(list_of(node.SUBNET), [], "Where the node's addresses are.")
    pod_cidrs: list[Network] = option(_RANGES, [], "The pods' ranges.")
    service_cidrs: list[Network] = option(_RANGES, [], "The services' ranges.")
    virtual_ips: list[str] = option(_HOST_ADDRESSES, [], "Addresses that move between hosts.")
    cloud_provider_external: bool = option(BOOLEAN, False, "Whether a cloud controller manager sets the node up.")
    skip_node_registration: bool = option(BOOLEAN, False, "Whether the kubelet runs without an API server.")


@dataclass(frozen=True)
class Placement:
    """The settings that depend on where the kubelet runs. Unlike the user's, they may set protected fields."""

    control_plane: bool = False
    bootstraps: bool = True
    config: Mapping[str, Any] = field(default_factory=dict)
    args: Mapping[str, Any] = field(default_factory=dict)


def render(request: Request, placement: Placement, prefix: str = "") -> dict[str, Any]:
    """`prefix` turns an option's name into that of the variable that the user set."""
    problems = Problems()

    @contextmanager
    def about(name: str) -> Iterator[Problems]:
        with problems.about(prefix + name):
            found = Problems()
            yield found
            found.raise_if_any()

    version, ips, dns, mounts, providers = ANY_VERSION, list[str](), list[str](), [], {}
    fixed = values.merged(defaults.fixed(not request.skip_node_registration), placement.config)
    with about("image"):
        version = image_tag.agreed_version(request.version, request.image)
    with about("node_ips" if request.node_ips else "addresses"):
        ips = _node_ips(request)
    with about("service_cidrs"):
        dns = _cluster_dns(request)
    with about("extra_mounts"):
        mounts = read_mounts(request.extra_mounts)
    with about("feature_gates") as found:
        _check_gates(request.feature_gates, version, found)
    with about("extra_args") as found:
        extra_args = _extra_args(request, found)
        from_flags = arguments.check(extra_args, fixed, version, found)
        _check_gates(from_flags.get("featureGates", {}), version, found, "feature-gates: ")
    with about("extra_config") as found:
        given = _extra_config(request, version, found)
        gates = {**request.feature_gates, **given.get("featureGates", {}), **from_flags.get("featureGates", {})}
        base = {"clusterDNS": dns, "clusterDomain": request.cluster_domain}
        base.update(defaults.adjustable(version, placement.control_plane, given, gates))
        config = _config(request, base, fixed, given)
        for problem in conflicts.missing_gates(given, gates, version):
            found.add(problem)
        # A refused field is absent from the config, which could look like a conflict.
        if not found.found:
            found.found.extend(conflicts.conflicts({**config, **from_flags}, extra_args))
    with about("credential_provider_config"):
        if request.credential_provider_config:
            providers = checked_config(request.credential_provider_config, version, gates)
    problems.raise_if_any()

    name = request.hostname if request.register_with_fqdn else node.short_name(request.hostname)
    if from_flags.get("evictionHard"):
        # The flag replaces the whole field, so it must repeat the other thresholds.
        thresholds = _thresholds({**config.get("evictionHard", {}), **from_flags["evictionHard"]}, config)
        extra_args["eviction-hard"] = ",".join(f"{signal}<{limit}" for signal, limit in thresholds.items())
    return {
        "image": request.image or f"{IMAGE_REPOSITORY}:{image_tag.tag_of(version)}",
        "args": flags.render(_own_args(request, placement, name, ips), extra_args),
        "extraMounts": mounts,
        "expectedNodename": "" if "hostname-override" in extra_args else name,
        "config": config,
        "credentialProviderConfig": providers,
    }


def _node_ips(request: Request) -> list[str]:
    never = [*request.pod_cidrs, *request.service_cidrs, *map(addresses.network, request.virtual_ips)]
    if len({addresses.family(ip) for ip in request.node_ips}) < len(request.node_ips):
        raise InvalidInput(f"{', '.join(request.node_ips)} has more than one address of a family")
    for ip in request.node_ips:
        if any(addresses.within(ip, subnet) for subnet in never):
            raise InvalidInput(f"{ip} is a virtual, pod or service address; give one of the host's own")
    if request.node_ips or not (request.addresses or request.valid_subnets):
        return request.node_ips
    families = [cidr.version for cidr in request.service_cidrs] or [4]
    subnets = request.valid_subnets or [node.read_subnet("0.0.0.0/0" if each == 4 else "::/0") for each in families]
    selected = node.select_addresses(list(filter(node.is_routable, request.addresses)), subnets, never)
    if not selected:
        listed = ", ".join(("" if selects else "!") + str(subnet) for selects, subnet in subnets)
        hint = "" if any(selects for selects, _ in subnets) else "; ! only removes, so put 0.0.0.0/0 or ::/0 first"
        raise InvalidInput(
            f"none of [{', '.join(request.addresses)}] is routable, within valid_subnets ({listed}), "
            f"and no virtual, pod or service address{hint}"
        )
    return selected


def _cluster_dns(request: Request) -> list[str]:
    if request.cluster_dns is not None:
        return request.cluster_dns
    for cidr in request.service_cidrs:
        if cidr.num_addresses <= 10:
            raise InvalidInput(f"{cidr} has no tenth address for DNS; widen it or set cluster_dns")
    return [str(cidr[10]) for cidr in request.service_cidrs] or ["10.96.0.10"]


def _check_gates(gates: Mapping[str, bool], version: Version, problems: Problems, where: str = "") -> None:
    for problem in tables.unknown_gates(gates, version):
        problems.add(where + problem)


def _extra_args(request: Request, problems: Problems) -> dict[str, Any]:
    args = {}
    for name, value in request.extra_args.items():
        # A Request that was built in code has not been through the option's reader.
        with problems.about():
            args.update(flags.read_extra_args({name: value}))
    for name in _PROVIDER_ARGS:
        if request.credential_provider_config and name in args:
            problems.add(f"{name} is set by the spec when there are credential providers; remove it")
    return args


def _extra_config(request: Request, version: Version, problems: Problems) -> dict[str, Any]:
    allowed = {}
    for key, value in sorted(request.extra_config.items()):
        if refusal := protected.field_refusal(key, value):
            problems.add(refusal)
        else:
            allowed[key] = value
    given = field_types.read_fields(schema.FIELDS, allowed, version, problems)
    _check_gates(given.get("featureGates", {}), version, problems, "featureGates: ")
    return given


def _own_args(request: Request, placement: Placement, name: str, ips: list[str]) -> dict[str, Any]:
    registers = not request.skip_node_registration
    return {
        "bootstrap-kubeconfig": BOOTSTRAP_KUBECONFIG if placement.bootstraps and registers else "",
        "cert-dir": CERT_DIR,
        "cloud-provider": "external" if request.cloud_provider_external else "",
        "config": CONFIG,
        "hostname-override": name,
        "kubeconfig": KUBECONFIG if registers else "",
        "node-ip": ",".join(ips),
        "node-labels": flags.joined({key: value for key, value in request.labels.items() if node.may_set_itself(key)}),
        **(_PROVIDER_ARGS if request.credential_provider_config else {}),
        **placement.args,
    }


def _config(
    request: Request, base: Mapping[str, Any], fixed: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    dropped = {key for key, value in request.extra_config.items() if value is None}
    if "shutdownGracePeriod" in dropped:
        dropped.add("shutdownGracePeriodCriticalPods")
    config = {**values.merged({key: base[key] for key in base.keys() - dropped}, fixed), **given}
    if request.feature_gates:
        config["featureGates"] = dict(sorted({**request.feature_gates, **config.get("featureGates", {})}.items()))
    if config.get("evictionHard"):
        config["evictionHard"] = _thresholds(config["evictionHard"], config)
    if request.taints and "register-with-taints" not in request.extra_args:
        own = config.get("registerWithTaints", [])
        taints = own + [taint for taint in request.taints if all(taint["key"] != other["key"] for other in own)]
        config["registerWithTaints"] = sorted(taints, key=lambda taint: taint["key"])
    return dict(sorted(config.items()))


def _thresholds(given: Mapping[str, str], config: Mapping[str, Any]) -> dict[str, str]:
    others = defaults.EVICTION_HARD if config.get("mergeDefaultEvictionSettings", True) else {}
    return dict(sorted({**others, **given}.items()))
