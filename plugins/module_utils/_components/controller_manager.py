"""kube-controller-manager."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._base import paths
from .._base.options import BOOLEAN, PATH, PORT, number, option
from .._host.component import Component
from .._pki.model import CLUSTER_CA, FRONT_PROXY_CA, SIGNER, Certificate
from .common import metrics, programs
from .common.context import HostContext
from .common.definition import Definition, Hosts, Requirements, component_step
from .common.immutable_settings import VERSION
from .common.options import ControllerOptions

USER = "kube-controller-manager"


@dataclass(frozen=True)
class ControllerManagerOptions(ControllerOptions):
    secure_port: int = option(PORT, 10257, "The port of its health and metrics endpoints.")
    allocate_node_cidrs: bool = option(BOOLEAN, True, "Give each node a part of C(kube_pod_cidrs).")
    node_cidr_mask_size_ipv4: int = option(number(8, 30), 24, "The prefix length of a node's IPv4 part.")
    node_cidr_mask_size_ipv6: int = option(number(32, 126), 64, "The prefix length of a node's IPv6 part.")
    root_ca_file: str = option(PATH, paths.CLUSTER_CHAIN, "The CAs that pods verify the API server with.")
    service_account_key_file: str = option(PATH, paths.key("sa"), "The key that signs tokens kept in Secrets.")


def certificates(context: HostContext) -> list[Certificate]:
    options = context.settings.controller_manager
    sans = metrics.sans(context, options)
    return programs.controller_certificates("controller-manager", sans) if options.enabled else []


def requirements(context: HostContext) -> Requirements:
    endpoints = metrics.of_controller(context, context.settings.controller_manager)
    # The user must exist even where the component is off, because the CA's key belongs to its group.
    return Requirements(users=[USER], listeners=metrics.listeners(endpoints, USER))


def component(context: HostContext) -> Component:
    kube, options = context.settings.kube, context.settings.controller_manager
    flags: dict[str, Any] = {
        "controllers": "*,bootstrapsigner,tokencleaner",
        # The default folder is under /usr, where this user cannot create it.
        "flex-volume-plugin-dir": "/tmp/flex-volume-plugins",
        "requestheader-client-ca-file": paths.certificate(FRONT_PROXY_CA),
        "root-ca-file": options.root_ca_file,
        "secure-port": options.secure_port,
        "service-account-private-key-file": options.service_account_key_file,
        "service-cluster-ip-range": ",".join(map(str, kube.service_cidrs)),
        "use-service-account-credentials": True,
    }
    if CLUSTER_CA not in context.settings.pki.remote_issuers:
        flags["cluster-signing-cert-file"] = f"{paths.PKI}/{SIGNER}"
        flags["cluster-signing-key-file"] = paths.key(CLUSTER_CA)
    if options.allocate_node_cidrs:
        masks = {4: options.node_cidr_mask_size_ipv4, 6: options.node_cidr_mask_size_ipv6}
        flags.update({f"node-cidr-mask-size-ipv{cidr.version}": masks[cidr.version] for cidr in kube.pod_cidrs})
        flags.update({"allocate-node-cidrs": True, "cluster-cidr": ",".join(map(str, kube.pod_cidrs))})
    return programs.controller(context, "controller-manager", options, flags, shares_keys=True)


DEFINITION = Definition(
    role="controller_manager",
    options=ControllerManagerOptions,
    hosts=Hosts.CONTROL_PLANES,
    steps={"controller_manager": component_step(component, immutable=[VERSION, "kube_pod_cidrs"])},
    component=component,
    certificates=certificates,
    requirements=requirements,
    opens_files_as=USER,
    other_inputs=lambda settings: {"apiserver_client_ca_file": settings.apiserver.client_ca_file},
)
