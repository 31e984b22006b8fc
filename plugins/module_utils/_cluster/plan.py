"""Turns a host's settings into the options of each task. A task names its part with `plan`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Protocol

from .._api.nodes import Nodes
from .._api.objects import Manifests
from .._base.errors import Problems
from .._host.component import Component
from .._host.setup import Setup
from .._host.trial import Preparation
from .._pki.model import Certificate, read_certificates
from . import node_checks, releases, steps
from .components import (
    addons,
    apiserver,
    balancer,
    cfssl,
    containerd,
    controller_manager,
    etcd,
    host,
    joining,
    kubelet,
    netfilter,
    network,
    pki,
    proxy,
    rotation,
    scheduler,
)
from .site import BALANCER, Site


class Part(Protocol):
    def certificates(self, site: Site) -> list[Certificate]: ...
    def component(self, site: Site) -> Component: ...


def parts(site: Site) -> list[Part]:
    member = site.member
    found: list[Part] = [etcd] if member.etcd else []
    found += [apiserver, controller_manager, scheduler, joining] if member.control_plane else []
    found += [balancer, containerd, kubelet, proxy, network, netfilter] if member.node else []
    return found


def certificates(site: Site) -> list[Certificate]:
    return pki.with_declared(site, _components_certificates(site))


def _components_certificates(site: Site) -> list[Certificate]:
    return [certificate for part in parts(site) for certificate in part.certificates(site)]


def _certificate_options(site: Site) -> dict[str, Any]:
    return {"certificates": [asdict(item) for item in certificates(site)]}


def setup(site: Site) -> Setup:
    owners = {certificate.owner for certificate in _components_certificates(site)}
    return host.setup(site, sorted(owners | ({controller_manager.USER} if site.member.control_plane else set())))


def preparation(site: Site) -> Preparation:
    components = [part.component(site) for part in parts(site)]
    artifacts = [artifact for component in components for artifact in component.downloads.artifacts]
    trials = [trial for component in components for trial in component.trials]
    return Preparation(releases.downloads(site, *artifacts), trials, host.package_manager(site))


def check(site: Site, problems: Problems) -> None:
    """Plans everything once, so that whatever a later task would refuse is refused now."""
    for planner in [setup, *(part.component for part in parts(site))]:
        with problems.about():
            planner(site)
    pki.check(site, problems)
    if site.member.control_plane:
        addons.check(site, problems)
    with problems.about("pki_certificates or pki_kubeconfigs"):
        read_certificates(_certificate_options(site)["certificates"])
    if site.member.node and site.settings.credential_provider.providers:
        with problems.about("credential_provider_providers"):
            kubelet.check_credential_providers(site)


def _nodes(site: Site) -> Nodes:
    members = [site.member_of(name) for name in site.play_hosts()]
    nodes = [member.node for member in members if member.node and member.registers]
    return Nodes(site.admin_access, nodes, node_checks.TIMEOUT_SECONDS)


STEPS: dict[str, steps.Step] = {
    "downloads": steps.spec(preparation),
    "host": steps.spec(setup),
    "authority": pki.authority_options,
    "shared": pki.shared_options,
    "requests": lambda site: {**_certificate_options(site), "renew": site.settings.pki.renew_all},
    "signing": lambda site: {**_certificate_options(site), **pki.cfssl_options(site.settings.pki)},
    "refresh": lambda site: {"assume_changed": site.pending},
    "certificates": _certificate_options,
    "containerd": steps.component(containerd.component),
    "etcd": steps.spec(etcd.member),
    "balancer": steps.component(balancer.to_run),
    "apiserver": steps.component(apiserver.component),
    "admin_kubeconfigs": lambda site: {
        "kubeconfigs": [asdict(item) for item, _ in pki.kubeconfigs(site)],
        "assume_changed": site.pending,
    },
    "apiserver_rights": steps.spec(lambda site: Manifests(site.admin_access, apiserver.rights())),
    "controller_manager": steps.component(controller_manager.component),
    "scheduler": steps.component(scheduler.component),
    "nodes": steps.spec(_nodes),
    "proxy": steps.component(proxy.component),
    **network.STEPS,
    "netfilter": steps.component(netfilter.component),
    **node_checks.STEPS,
    **addons.STEPS,
    **joining.STEPS,
    **cfssl.STEPS,
    **rotation.STEPS,
}


def rehearsed(site: Site, leads: bool) -> dict[str, str]:
    """The steps that `bootstrap` always runs on this host, each with its module."""
    member, found = site.member, {"downloads": "artifacts", "host": "host_setup", "requests": "pki_request"}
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
    return {step: module for step, module in found.items() if not is_idle(step, site)}


def is_idle(step: str, site: Site) -> bool:
    return step in _IDLE and _IDLE[step](site)


# When a step has nothing to do, which spares the round trip to the host.
_IDLE: dict[str, Callable[[Site], bool]] = {
    "other_network": network.has_no_other,
    "joining": joining.is_untouched,
    "node_check": lambda site: node_checks.from_node(site) is None,
    "balancer": lambda site: not site.balances and BALANCER not in site.facts.components,
}
