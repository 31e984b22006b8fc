"""Handles kubespray's variables: converts those that share a name with ours, and warns of those without effect."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from .._base import values

_ARGS, _REGISTRIES = "containerd_extra_args", "containerd_registries"
# This maps our variable to the kubespray names that it replaces. Once ours is set, they are no longer reported.
_REPLACED_BY = {
    "kube_pod_cidrs": "kube_pods_subnet",
    "kube_service_cidrs": "kube_service_addresses",
    "kube_network": "kube_network_plugin",
    "kube_domain": "cluster_name dns_domain",
    "kube_node_name": "kube_override_hostname",
    "kube_node_port_range": "kube_apiserver_node_port_range",
    "kube_api_endpoint": "loadbalancer_apiserver apiserver_loadbalancer_domain_name",
    "kube_api_vip": "kube_vip_enabled kube_vip_address",
    "kube_metrics_address": "etcd_listen_metrics_urls etcd_metrics_port kube_proxy_metrics_bind_address",
    "apiserver_audit_policy": "kubernetes_audit audit_policy_custom_rules",
    "apiserver_authentication_config": "kube_oidc_auth",
    "apiserver_authorization_config": "kube_apiserver_use_authorization_config_file",
    "apiserver_admission_config": "kube_apiserver_admission_control_config_file kube_pod_security_use_default",
    "scheduler_config": "kube_scheduler_profiles kube_scheduler_extenders",
    "containerd_runtimes": "containerd_additional_runtimes crun_enabled gvisor_enabled kata_containers_enabled",
    "kube_admin_kubeconfig": "kubeconfig_localhost",
    "kube_image_registry": "kube_image_repo",
    "kube_verbosity": "kube_log_level",
    "kube_http_proxy": "http_proxy",
    "kube_https_proxy": "https_proxy",
    "kube_no_proxy": "no_proxy additional_no_proxy",
    "etcd_quota": "etcd_quota_backend_bytes",
    "apiserver_advertise_address": "access_ip",
    "apiserver_secure_port": "kube_apiserver_port",
    "apiserver_extra_sans": "supplementary_addresses_in_ssl_keys",
    "apiserver_authorization_mode": "authorization_modes",
    "apiserver_webhook_config": "kube_webhook_authorization",
    "apiserver_token_auth_file": "kube_token_auth",
    "apiserver_enable_admission_plugins": "kube_apiserver_enable_admission_plugins",
    "apiserver_disable_admission_plugins": "kube_apiserver_disable_admission_plugins",
    "controller_manager_node_cidr_mask_size_ipv4": "kube_network_node_prefix",
    "kubelet_node_ips": "ip ip6",
    "kubelet_labels": "node_labels",
    "kubelet_taints": "node_taints",
    "kubelet_cloud_provider_external": "cloud_provider",
    "proxy_mode": "kube_proxy_mode",
    "proxy_enabled": "kube_proxy_remove",
    "addons_coredns_upstreams": "upstream_dns_servers",
}
# These variables of ours hold several settings, so their being set does not show that kubespray's was carried over.
_PART_OF = {
    "apiserver_extra_args": (
        "kube_webhook_token_auth kubernetes_audit_webhook tls_min_version tls_cipher_suites "
        "kube_kubeadm_apiserver_extra_args"
    ),
    "controller_manager_extra_args": "kube_kubeadm_controller_extra_args",
    "scheduler_extra_args": "kube_kubeadm_scheduler_extra_args",
    "kubelet_extra_args": "kubelet_custom_flags",
    "kubelet_extra_config": (
        "kube_reserved system_reserved kubelet_max_pods eviction_hard kubelet_shutdown_grace_period "
        "kubelet_config_extra_args"
    ),
    "proxy_extra_args": "kube_proxy_strict_arp",
    "containerd_registries": "containerd_registries_mirrors containerd_registry_auth containerd_insecure_registries",
    "kube_pod_cidrs and kube_service_cidrs": "enable_dual_stack_networks ipv6_stack",
    "addons_charts": "helm_enabled",
    "addons_manifests": (
        "enable_nodelocaldns metrics_server_enabled metallb_enabled ingress_nginx_enabled cert_manager_enabled "
        "local_path_provisioner_enabled local_volume_provisioner_enabled dashboard_enabled argocd_enabled"
    ),
}
_WITHOUT_EQUIVALENT = {
    "Secrets are always encrypted": "kube_encrypt_secret_data",
    "the runtime is always containerd": "container_manager",
    "schedule the playbook boatyard.kube.certificates": "auto_renew_certificates",
    "a member has its node's name": "etcd_member_name",
    "etcd always runs as a unit": "etcd_deployment_type",
}
_REPLACEMENTS = {name: ours for ours, names in _REPLACED_BY.items() for name in names.split()}
_ADVICE = {
    **{name: f"use {ours}" for ours, names in (*_REPLACED_BY.items(), *_PART_OF.items()) for name in names.split()},
    **{name: advice for advice, names in _WITHOUT_EQUIVALENT.items() for name in names.split()},
}
# Many inventories have this name for their own purposes.
_COMMON = {"cluster_name"}


def translated(variables: Mapping[str, Any]) -> dict[str, Any]:
    found = {name: variables[name] for name in variables.keys() - left_out(variables)}
    if _is_by_host(found.get(_REGISTRIES)):
        found[_REGISTRIES] = [{"host": host, "mirror": mirrors} for host, mirrors in found[_REGISTRIES].items()]
    return found


def left_out(variables: Mapping[str, Any]) -> set[str]:
    return {_ARGS} if _is_toml(variables.get(_ARGS)) else set()


def toml_warnings(variables: Mapping[str, Any]) -> list[str]:
    if not left_out(variables):
        return []
    return [f"{_ARGS} is TOML, as kubespray takes it, and has no effect; move it to containerd_extra_config"]


def _is_toml(value: object) -> bool:
    """Detects kubespray's TOML, which cannot be taken over because it continues kubespray's own config.toml."""
    return isinstance(value, str) and bool(re.search(r"^[ \t]*\[+\w[^=\n]*\]\s*$", value, re.M))


def _is_by_host(value: object) -> bool:
    """Detects kubespray's mapping by registry host. No key in one of our entries has a dot or a colon."""
    return isinstance(value, Mapping) and all(re.search("[.:]", str(key)) for key in value)


def ignored(variables: Mapping[str, Any]) -> list[str]:
    """Returns the variables that are on and have no effect. None is templated, as it may need kubespray's filters."""
    given = (name for name in _ADVICE if name in variables and _REPLACEMENTS.get(name) not in variables)
    found = sorted(name for name in given if variables[name] and values.as_boolean(variables[name]) is not False)
    return [] if _COMMON.issuperset(found) else found


def ignored_warning(names: Iterable[str]) -> str:
    """Returns one warning for all the names, or "" if there are none."""
    by_advice = defaultdict(list)
    for name in sorted(set(names)):
        by_advice[_ADVICE[name]].append(name)
    listed = "; ".join(f"{', '.join(names)} ({advice})" for advice, names in by_advice.items())
    return listed and f"these variables of kubespray's have no effect: {listed}"
