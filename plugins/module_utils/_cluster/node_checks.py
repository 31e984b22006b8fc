"""Plans the checks that a node works: from the control plane, and from the node itself."""

from __future__ import annotations

from dataclasses import replace

from .._api.client import Access
from .._api.node_check import NodeCheck
from .._api.readiness import Awaited, Readiness
from .._host.component import Component
from . import steps
from .components import apiserver, flannel, kubelet, network
from .site import Site

TIMEOUT_SECONDS = 180
# A change to one of these may keep pods from starting.
_POD_COMPONENTS = ("containerd", "kubelet", network.NAME, flannel.NAME)


def from_node(site: Site) -> NodeCheck | None:
    """None for a host that is no registered node."""
    settings, addons = site.settings, site.settings.addons
    if not (site.member.node and site.member.registers):
        return None
    own_network = _has_own_network(site)
    # Beside a network of the user's, something else may do kube-proxy's work.
    has_services = settings.network.checks and (settings.proxy.enabled or settings.kube.network == "none")
    # With no time to wait for Deployments, the user has not asked for CoreDNS to be up when the run ends.
    has_dns = has_services and addons.coredns_enabled and addons.coredns_replicas and addons.timeout
    config = kubelet.kubeconfig_of(site)
    return NodeCheck(
        name=site.member.name,
        access=Access(config.server, config.ca_file, config.cert_file, config.key_file),
        service=str(settings.kube.service_cidrs[0].network_address + 1) if has_services else "",
        dns=settings.dns_address if has_dns else "",
        dns_name="" if addons.coredns_corefile else f"kubernetes.default.svc.{settings.kube.domain}",
        own_network=own_network,
    )


def readiness(site: Site) -> Readiness:
    awaited = []
    # Without a network of ours, nodes become Ready only once the user has installed one.
    for host in site.play_hosts() if site.settings.kube.network != "none" else ():
        member, changed = site.member_of(host), site.changed_at(host)
        if member.node and member.registers:
            latest = max(changed.get(name, 0) for name in _POD_COMPONENTS)
            (survey,) = site.surveys_of([host])
            awaited.append(Awaited(member.name, f"{latest:.3f}", survey.trial_image))
    servers = [site.changed_at(host).get(apiserver.USER, 0) for host in site.settings.kube.control_plane_hosts]
    return Readiness(site.admin_access, awaited, TIMEOUT_SECONDS, max(servers, default=0), _has_own_network(site))


def registering(site: Site, planned: Component) -> Component:
    """A kubelet registers, and flanneld reads the node's range, only when it starts."""
    listings = [s.registered for s in site.surveys_of(site.settings.kube.control_plane_hosts) if s.lists_nodes]
    is_gone = listings and site.member.registers and all(site.member.name not in listed for listed in listings)
    if is_gone and planned.name in ("kubelet", flannel.NAME) and planned.name in site.facts.components:
        return replace(planned, restart_reason=f"the Node {site.member.name} is gone")
    return planned


def _has_own_network(site: Site) -> bool:
    return network.is_routed(site) or flannel.is_chosen(site)


STEPS = {
    "kubelet": steps.component(lambda site: registering(site, kubelet.component(site))),
    "network": steps.component(lambda site: registering(site, network.component(site))),
    "ready_nodes": steps.spec(readiness),
    "node_check": steps.spec(from_node),
}
