"""The registry of components, from which settings, plans, ports, packages and the dry run follow."""

from __future__ import annotations

from .._components import (
    addons,
    apiserver,
    balancer,
    cfssl,
    cilium,
    containerd,
    controller_manager,
    credential_provider,
    etcd,
    etcd_snapshots,
    joining,
    keepalived,
    kubelet,
    netfilter,
    network,
    pki,
    proxy,
    renewal,
    rotate_ca,
    scheduler,
)
from .._components.common.context import HostContext
from .._components.common.definition import Definition, Planner
from .._host.artifacts import Artifact
from .._host.component import Component
from .._pki.model import Certificate

# They are imported by name, because Ansible sends a host only the files that a module's imports name.
DEFINITIONS: list[Definition] = [
    etcd.DEFINITION,
    etcd_snapshots.DEFINITION,
    apiserver.DEFINITION,
    keepalived.DEFINITION,
    controller_manager.DEFINITION,
    scheduler.DEFINITION,
    joining.DEFINITION,
    balancer.DEFINITION,
    containerd.DEFINITION,
    kubelet.DEFINITION,
    proxy.DEFINITION,
    network.DEFINITION,
    cilium.DEFINITION,
    netfilter.DEFINITION,
    pki.DEFINITION,
    renewal.definition(lambda context: certificates(context)),
    addons.DEFINITION,
    credential_provider.DEFINITION,
    rotate_ca.DEFINITION,
    cfssl.DEFINITION,
]


def definitions_for(context: HostContext) -> list[Definition]:
    return [definition for definition in DEFINITIONS if definition.hosts.include(context)]


def planners_for(context: HostContext) -> list[Planner]:
    return [definition.component for definition in definitions_for(context) if definition.component]


def certificates(context: HostContext) -> list[Certificate]:
    return [item for definition in definitions_for(context) for item in definition.certificates(context)]


def commands(context: HostContext) -> list[Artifact]:
    return [artifact for definition in definitions_for(context) for artifact in definition.commands(context)]


def components(context: HostContext) -> list[Component]:
    return [planner(context) for planner in planners_for(context)]
