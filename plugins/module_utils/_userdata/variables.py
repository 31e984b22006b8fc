"""Merges a machine's options over the variables that the roles would give a worker."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, Problems, Warn, suggestion
from .._cluster import upstream_support
from .._cluster.variables import VARIABLES, read_settings
from .._cluster.version_choice import CONTAINERD, FORMER, KUBE
from .._components import containerd_removals
from .._components.common.settings import NODE_LAG, Settings, serves, version_of_image
from .._components.kubelet import KubeletOptions
from .._kubelet import defaults, node
from .._kubelet.versions import tables
from .machine import IP_FAMILIES, Machine

_PREFIXES = ("kube_", "host_", "containerd_", "kubelet_", "proxy_", "network_", "credential_provider_")
_OF_INVENTORY = {"kube_control_plane_hosts", "kube_etcd_hosts", "kube_worker", "kube_admin_kubeconfig"}
_OF_OTHER_ROLES = ("addons_coredns_cluster_ip", "controller_manager_allocate_node", "controller_manager_node_cidr")
# These are all the variables that a worker depends on. No secret of the control plane is among them.
NODE_VARIABLES = frozenset(name for name in VARIABLES if name.startswith(_PREFIXES + _OF_OTHER_ROLES)) - _OF_INVENTORY

_ASSUMED = {
    "kube_pod_cidrs": {4: "10.244.0.0/16", 6: "fd00:10:244::/56"},
    "kube_service_cidrs": {4: "10.96.0.0/12", 6: "fd00:10:96::/112"},
}
# Flatcar's /usr is read-only.
_FLATCAR_CONFIG = {"volumePluginDir": "/var/lib/kubelet/volumeplugins"}


def read_variables(variables: Mapping[str, Any], problems: Problems) -> Settings:
    for name in sorted(variables.keys() - NODE_VARIABLES):
        problems.add(f"variables: {name} is no variable of a worker{suggestion(name, NODE_VARIABLES)}")
    return read_settings({name: variables[name] for name in NODE_VARIABLES & variables.keys()}, problems)


def settings_for(machine: Machine, origin: Callable[[str], str], variables: Mapping[str, Any], warn: Warn) -> Settings:
    problems, given = Problems(), {name: value for name, value in variables.items() if not values.is_unset(value)}
    base = read_variables({**_assumed(machine, given, warn), **given}, problems)
    problems.raise_if_any()
    release, cluster = machine.kubelet_version or base.kubelet_version, base.kube.version
    if "kube_version" in given and not serves(cluster, release):
        problems.add(
            f"{origin('kubelet_version')}: {release} is newer than {cluster}, or over {NODE_LAG} minor versions older"
        )
    for problem in tables.unknown_gates(machine.kubelet_feature_gates, release):
        problems.add(f"{origin('kubelet_feature_gates')}: {problem}")
    if machine.ip_family and not {*IP_FAMILIES[machine.ip_family]} <= {cidr.version for cidr in base.kube.pod_cidrs}:
        problems.add(f"{origin('ip_family')}: kube_pod_cidrs has no range for {machine.ip_family}")
    _check_supported(machine, base, problems, warn)
    runtime = machine.container_runtime.over(base.containerd)
    if unsupported := upstream_support.why_unsupported(CONTAINERD, str(runtime.version), str(release)):
        warn(f"{CONTAINERD}: {unsupported}")
    for warning in containerd_removals.warnings(runtime):
        warn(warning)
    problems.raise_if_any()

    proxy = {"http_proxy": machine.http_proxy, "https_proxy": ""} if machine.http_proxy else {}
    kube: dict[str, Any] = {
        "version": release,
        "api_endpoint": machine.kubeconfig.server,
        "no_proxy": base.kube.no_proxy + machine.no_proxy,
        "node_port_range": machine.node_port_range or base.kube.node_port_range,
    }
    containerd = replace(base.containerd, sandbox_image=machine.pause_image or base.containerd.sandbox_image)
    return base.with_options(
        kube=replace(base.kube, **{**kube, **proxy}),
        containerd=machine.container_runtime.over(containerd),
        kubelet=_kubelet(machine, base, warn),
    )


def _assumed(machine: Machine, given: Mapping[str, Any], warn: Warn) -> dict[str, Any]:
    assumed: dict[str, Any] = {}
    if machine.ip_family not in ("", "IPv4") and not _ASSUMED.keys() & given.keys():
        for name, by_family in _ASSUMED.items():
            assumed[name] = [by_family[family] for family in IP_FAMILIES[machine.ip_family]]
            warn(f"{name} is not given, and is taken to be {', '.join(assumed[name])}")
    if "kube_version" not in given and "kubelet_image" in given:
        # The kubelet must not be compared with a default. A bad tag is reported when the variable is read.
        with suppress(InvalidInput):
            assumed["kube_version"] = str(version_of_image(str(given["kubelet_image"])))
    elif "kube_version" not in given and not machine.kubelet_version:
        # The cluster is not known here. The present default may be newer than its API server, which is never allowed.
        assumed["kube_version"] = FORMER[KUBE]
        warn(
            f"kube_version is not given, so the machine gets the former default {FORMER[KUBE]}; set it to the cluster's"
        )
    if machine.os.is_flatcar and "kube_network" not in given:
        assumed["kube_network"] = "none"
        warn("kube_network is not given, so Flatcar gets no pod network but the one that the cluster brings")
    return assumed


def _check_supported(machine: Machine, base: Settings, problems: Problems, warn: Warn) -> None:
    if machine.os.is_flatcar and base.kube.network == "routed":
        problems.add(
            "kube_network: the routed network needs Python, which Flatcar lacks; use cilium, flannel, cni or none"
        )
    if machine.os.is_flatcar and base.host.packages:
        problems.add("host_packages: Flatcar has no packages")
    if base.kubelet.binary_from_image:
        problems.add("kubelet_binary_from_image: a machine that joins by itself downloads its kubelet; turn it off")
    if base.kubelet.unschedulable:
        warn("kubelet_unschedulable is set through the API, so not on a machine that joins by itself; use a taint")
    if base.kube.artifact_dir and not base.kube.artifact_mirror:
        warn("the machine cannot reach kube_artifact_dir, and downloads from the makers; set kube_artifact_mirror")


def _kubelet(machine: Machine, base: Settings, warn: Warn) -> KubeletOptions:
    own, named = base.kubelet, machine.kubelet_cloud_provider_name.lower()
    external = own.cloud_provider_external or machine.external_cloud_provider or named == "external"
    if named and not external:
        warn(f"kubelets have no cloud provider {named} built in any more; use its cloud controller manager")
    asked = {**machine.container_runtime.kubelet_config, **machine.kubelet_configs}
    if "systemReserved" in asked and "systemReserved" not in own.extra_config:
        # machine-controller's users expect the other resources to keep their defaults.
        usual = defaults.adjustable(base.kube.version, False, {}, {})["systemReserved"]
        asked["systemReserved"] = {**usual, **asked["systemReserved"]}
    if machine.provider_id:
        asked["providerID"] = machine.provider_id
    labels = {**own.labels, **machine.labels}
    if beyond := [key for key in labels if not node.may_set_itself(key)]:
        warn(f"a node may not give itself {', '.join(beyond)}; that is left to machine-controller, or to you")
    return replace(
        own,
        image="",
        labels=labels,
        taints=own.taints + machine.taints,
        cluster_dns=machine.dns_ips or own.cluster_dns,
        cloud_provider_external=external,
        feature_gates={**own.feature_gates, **machine.kubelet_feature_gates},
        extra_config=values.merged({**(_FLATCAR_CONFIG if machine.os.is_flatcar else {}), **own.extra_config}, asked),
    )
