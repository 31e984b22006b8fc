"""Reads all variables of one host, and checks them against each other."""

from __future__ import annotations

import ipaddress
import itertools
from collections.abc import Mapping
from typing import Any

from .._base import addresses
from .._base.errors import Problems
from .._base.options import fields_of, read_options
from .._components.common.options import ClusterOptions, HostOptions
from .._components.common.settings import Settings
from . import file_readers, kubespray, version_choice, virtual_address_checks
from .registry import DEFINITIONS

# This maps each prefix of variables to its options. Every prefix but `kube` is also the name of a role.
SECTIONS: dict[str, type] = {
    "kube": ClusterOptions,
    "host": HostOptions,
    **{definition.role: definition.options for definition in DEFINITIONS if definition.options},
}
VARIABLES = frozenset(f"{prefix}_{field.name}" for prefix, cls in SECTIONS.items() for field in fields_of(cls))


def read_settings(variables: Mapping[str, Any], problems: Problems) -> Settings:
    given = kubespray.translated(variables)
    sections: dict[str, Any] = {
        prefix: read_options(cls, given, problems, f"{prefix}_") for prefix, cls in SECTIONS.items()
    }
    settings = version_choice.with_defaults(Settings(**sections), given)
    settings = file_readers.resolved(settings, problems)
    _check_ranges(settings, problems)
    virtual_address_checks.check_variables(settings, problems)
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
