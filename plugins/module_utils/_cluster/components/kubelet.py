"""The kubelet of an inventory host."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from ..._base import addresses, flags, wire
from ..._base.errors import InvalidInput
from ..._host.component import Component
from ..._host.files import File, Folder
from ..._host.health import Health
from ..._kubelet import spec
from ..._pki.model import Certificate
from ..site import Site
from . import common


def certificates(site: Site) -> list[Certificate]:
    name, nodes = site.member.name, ["system:nodes"]
    return [
        Certificate("kubelet-client", f"system:node:{name}", ["client"], organizations=nodes),
        Certificate("kubelet", f"system:node:{name}", ["server"], organizations=nodes, sans=[name, *site.member.ips]),
    ]


def kubelet_spec(site: Site) -> dict[str, Any]:
    settings, options, node = site.settings, site.settings.kubelet, site.member.node
    extra_args = common.extra_args(site, options)
    for flag, variable in (("hostname-override", "kube_node_name"), ("node-ip", "kubelet_node_ips")):
        if flag in extra_args:
            raise InvalidInput(f"kubelet_extra_args: set {variable} in place of {flag}, so that certificates follow")
    request = spec.Request(
        version=settings.kube.version,
        hostname=site.member.name,
        node_ips=site.member.ips,
        cluster_dns=options.cluster_dns or [settings.dns_address],
        cluster_domain=options.cluster_domain or settings.kube.domain,
        extra_args=extra_args,
        extra_config=options.extra_config,
        feature_gates=common.feature_gates(site, options),
        labels=node.labels if node else options.labels,
        taints=node.taints if node else options.taints,
    )
    config = {
        "address": options.address,
        "authentication": {"x509": {"clientCAFile": options.client_ca_file}},
        "containerRuntimeEndpoint": options.container_runtime_endpoint,
        "healthzBindAddress": options.healthz_bind_address,
        "healthzPort": options.healthz_port,
        "registerNode": options.register_node,
        "resolvConf": _resolv_conf(site),
        "tlsCertFile": options.tls_cert_file,
        "tlsPrivateKeyFile": options.tls_key_file,
        **({} if site.facts.cgroup_v2 else {"failCgroupV1": False}),
    }
    args = {"v": common.verbosity(site, options.verbosity)}
    return spec.render(request, spec.Placement(site.member.control_plane, False, config, args), "kubelet_")


def component(site: Site) -> Component:
    options, rendered = site.settings.kubelet, kubelet_spec(site)
    args, config = rendered["args"], rendered["config"]
    host = addresses.reachable_at(flags.value_of("healthz-bind-address", args) or config["healthzBindAddress"])
    port = flags.value_of("healthz-port", args) or config["healthzPort"]
    # It answers before its container manager has started, and that is where many settings fail.
    health = Health(f"http://{addresses.host_port(host, port)}/healthz", settle=3)
    kubeconfig = common.client_config(site, options.kubeconfig, certificates(site)[0])
    kubelet = common.program(site, "kubelet", args, health, after=["containerd.service"], kubeconfig=kubeconfig)
    return replace(
        kubelet,
        files=[*kubelet.files, File(spec.CONFIG, wire.document(config)), *_static_pods(options.manifests)],
        inputs=[options.client_ca_file, config["tlsCertFile"], config["tlsPrivateKeyFile"]],
        folders=[Folder(spec.STATIC_PODS)],
    )


def _resolv_conf(site: Site) -> str:
    addons = site.settings.addons
    found = site.settings.kubelet.resolv_conf or site.facts.resolv_conf
    if not found and addons.coredns_enabled and not (addons.coredns_upstreams or addons.coredns_corefile):
        raise InvalidInput(
            "/etc/resolv.conf names no DNS server that pods can reach, so CoreDNS would forward to itself; "
            "set addons_coredns_upstreams or kubelet_resolv_conf"
        )
    return found or "/etc/resolv.conf"


def _static_pods(manifests: dict[str, dict[str, Any]]) -> list[File]:
    for name in manifests:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
            raise InvalidInput(f"kubelet_manifests: {name!r} is not a file name")
    return [
        File(f"{spec.STATIC_PODS}/{name}.json", wire.document(pod), 0o600, live=True) for name, pod in manifests.items()
    ]
