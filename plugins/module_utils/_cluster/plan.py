"""Turns a host's settings into the options of each task. A task names its part with `plan`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Protocol

from .._base.errors import Problems
from .._components import (
    addons,
    apiserver,
    balancer,
    cfssl,
    containerd,
    controller_manager,
    etcd,
    joining,
    kubelet,
    netfilter,
    network,
    node_checks,
    pki,
    proxy,
    rotation,
    scheduler,
)
from .._components.common import definition, releases
from .._components.common.context import BALANCER, HostContext
from .._host.component import Component
from .._host.flag_check import Preparation
from .._host.setup import Setup
from .._k8s.apply import Manifests
from .._nodes.nodes import Nodes
from .._pki.model import Certificate, read_certificates
from . import host_setup


class Part(Protocol):
    def certificates(self, context: HostContext) -> list[Certificate]: ...
    def component(self, context: HostContext) -> Component: ...


def parts(context: HostContext) -> list[Part]:
    member = context.member
    found: list[Part] = [etcd] if member.etcd else []
    found += [apiserver, controller_manager, scheduler, joining] if member.control_plane else []
    found += [balancer, containerd, kubelet, proxy, network, netfilter] if member.node else []
    return found


def certificates(context: HostContext) -> list[Certificate]:
    return pki.with_declared(context, _components_certificates(context))


def _components_certificates(context: HostContext) -> list[Certificate]:
    return [certificate for part in parts(context) for certificate in part.certificates(context)]


def _certificate_options(context: HostContext) -> dict[str, Any]:
    return {"certificates": [asdict(item) for item in certificates(context)]}


def setup(context: HostContext) -> Setup:
    owners = {certificate.owner for certificate in _components_certificates(context)}
    return host_setup.setup(
        context, sorted(owners | ({controller_manager.USER} if context.member.control_plane else set()))
    )


def preparation(context: HostContext) -> Preparation:
    components = [part.component(context) for part in parts(context)]
    artifacts = [artifact for component in components for artifact in component.downloads.artifacts]
    flag_checks = [trial for component in components for trial in component.flag_checks]
    return Preparation(releases.downloads(context, *artifacts), flag_checks, host_setup.package_manager(context))


def check(context: HostContext, problems: Problems) -> None:
    """Plans everything once, so that whatever a later task would refuse is refused now."""
    for planner in [setup, *(part.component for part in parts(context))]:
        with problems.about():
            planner(context)
    pki.check(context, problems)
    if context.member.control_plane:
        addons.check(context, problems)
    with problems.about("pki_certificates or pki_kubeconfigs"):
        read_certificates(_certificate_options(context)["certificates"])
    if context.member.node and context.settings.credential_provider.providers:
        with problems.about("credential_provider_providers"):
            kubelet.check_credential_providers(context)


def _nodes(context: HostContext) -> Nodes:
    members = [context.member_of(name) for name in context.play_hosts()]
    nodes = [member.node for member in members if member.node and member.registers]
    return Nodes(context.admin_access, nodes, node_checks.TIMEOUT_SECONDS)


STEPS: dict[str, definition.Step] = {
    "downloads": definition.spec(preparation),
    "host": definition.spec(setup),
    "authority": pki.authority_options,
    "shared": pki.shared_options,
    "requests": lambda context: {**_certificate_options(context), "renew": context.settings.pki.renew_all},
    "signing": lambda context: {**_certificate_options(context), **pki.cfssl_options(context.settings.pki)},
    "refresh": lambda context: {"assume_changed": context.pending},
    "certificates": _certificate_options,
    "containerd": definition.component(containerd.component),
    "etcd": definition.spec(etcd.member),
    "balancer": definition.component(balancer.to_run),
    "apiserver": definition.component(apiserver.component),
    "admin_kubeconfigs": lambda context: {
        "kubeconfigs": [asdict(item) for item, _ in pki.kubeconfigs(context)],
        "assume_changed": context.pending,
    },
    "apiserver_rights": definition.spec(lambda context: Manifests(context.admin_access, apiserver.rights())),
    "controller_manager": definition.component(controller_manager.component),
    "scheduler": definition.component(scheduler.component),
    "nodes": definition.spec(_nodes),
    "proxy": definition.component(proxy.component),
    **network.STEPS,
    "netfilter": definition.component(netfilter.component),
    **node_checks.STEPS,
    **addons.STEPS,
    **joining.STEPS,
    **cfssl.STEPS,
    **rotation.STEPS,
}


def rehearsed(context: HostContext, leads: bool) -> dict[str, str]:
    """The steps that `bootstrap` always runs on this host, each with its module."""
    member, found = context.member, {"downloads": "artifacts", "host": "host_setup", "requests": "pki_request"}
    if member.etcd:
        found["etcd"] = "etcd_member"
    if member.control_plane:
        found.update(dict.fromkeys(("apiserver", "controller_manager", "scheduler"), "component"))
        found.update(admin_kubeconfigs="kubeconfig", apiserver_rights="manifests", joining="joining")
    if member.node:
        found.update(dict.fromkeys(("balancer", "containerd", "kubelet", "proxy", "network"), "component"))
        found.update(netfilter="component", node_check="node_check")
    if leads:
        found.update(authority="pki_authority", network_rights="manifests", addons="addons")
        found.update(nodes="nodes", ready_nodes="ready_nodes")
    return {step: module for step, module in found.items() if not is_idle(step, context)}


def is_idle(step: str, context: HostContext) -> bool:
    return step in _IDLE and _IDLE[step](context)


# When a step has nothing to do, which spares the round trip to the host.
_IDLE: dict[str, Callable[[HostContext], bool]] = {
    "other_network": network.has_no_other,
    "joining": joining.is_untouched,
    "node_check": lambda context: node_checks.from_node(context) is None,
    "balancer": lambda context: not context.balances and BALANCER not in context.facts.components,
}
