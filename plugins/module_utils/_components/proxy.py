"""kube-proxy."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._base import addresses, flags, paths
from .._base.options import ADDRESS, BOOLEAN, Kind, one_of, option
from .._host import units
from .._host.component import Component
from .._host.health import Health
from .._host.stale_state import StaleState
from .._kubelet import node
from .._pki.model import Certificate
from .common import metrics, programs, releases
from .common.context import HostContext
from .common.definition import Definition, Hosts, Requirements, component_step
from .common.immutable_settings import VERSION
from .common.options import ClientOptions

HEALTH_PORT = 10256
CLIENT = Certificate("kube-proxy-client", "system:kube-proxy", ["client"])
# This link is the same in every release, or an upgrade would see a changed clean-up command and drop the rules.
_CURRENT = f"{paths.RELEASES}/proxy/kube-proxy"
# kube-proxy empties the chain of an endpoint that has gone, and deletes it later. If it restarts in between and the
# endpoint is back, it takes the empty chain for a finished one. Once a rule points at that chain, the table has to go.
_DELETE_EMPTY_CHAINS = (
    "for f in ip ip6; do nft list table $f kube-proxy 2>/dev/null"
    r' | sed -n "/^\tchain endpoint-/{N;s/ {\n\t}//;T;s/\tchain/delete chain $f kube-proxy/p}"'
    " | nft -f - || nft delete table $f kube-proxy; done"
)


@dataclass(frozen=True)
class ProxyOptions(ClientOptions):
    enabled: bool = option(BOOLEAN, True, "False stops and removes it, for a network that replaces it.")
    mode: str = option(
        one_of("nftables", "iptables", "ipvs"), "", "By default nftables, or iptables before Linux 5.13."
    )
    bind_address: str = option(ADDRESS, "", "The node's address, as kube-proxy sees it. By default the Node's.")
    hostname: str = option(Kind(node.node_name), "", "By default the node's name.")


def certificates(context: HostContext) -> list[Certificate]:
    return [CLIENT] if context.settings.proxy.enabled else []


def mode(context: HostContext) -> str:
    return context.settings.proxy.mode or ("nftables" if context.facts.kernel >= [5, 13] else "iptables")


def component(context: HostContext) -> Component:
    options = context.settings.proxy
    if not options.enabled:
        return Component("kube-proxy")
    kubeconfig = programs.client_config(context, options.kubeconfig, CLIENT)
    own = {
        # Without it kube-proxy waits for the Node's status to learn the address.
        "bind-address": options.bind_address or context.member.ips[0],
        "cluster-cidr": ",".join(map(str, context.settings.kube.pod_cidrs)),
        "healthz-bind-address": f"0.0.0.0:{HEALTH_PORT}",
        "hostname-override": options.hostname or context.member.name,
        "kubeconfig": kubeconfig.path,
        "proxy-mode": mode(context),
        **metrics.proxy_flags(context),
    }
    args = programs.arguments(context, options, own)
    listening = f"http://{flags.value_of('healthz-bind-address', args)}"
    host, port = addresses.reachable_at(addresses.host_of(listening)), listening.rpartition(":")[2]
    # /healthz also fails while the node is being deleted.
    url = f"http://{addresses.host_port(host, port if port.isdigit() else HEALTH_PORT)}/livez"
    health = Health(url, settle=1, metrics_urls=metrics.urls(metrics.of_proxy(context)))
    before_start = " ".join(units.command_words(["/bin/sh", "-c", _DELETE_EMPTY_CHAINS]))
    settings = [f"ExecStartPre=-{before_start}"] if mode(context) == "nftables" else []
    return replace(
        programs.program(context, "kube-proxy", args, health, kubeconfig=kubeconfig, settings=settings),
        links={_CURRENT: releases.kubernetes(context, "kube-proxy").program("kube-proxy")},
        records={"server": kubeconfig.server},
        # Its rules outlive it, and would send Services' traffic to pods that are long gone.
        stale_states=[StaleState(mode(context), commands=[[_CURRENT, "--cleanup"]])],
    )


def requirements(context: HostContext) -> Requirements:
    listeners = {HEALTH_PORT: "kube-proxy"} if context.settings.proxy.enabled else {}
    listeners.update(metrics.listeners(metrics.of_proxy(context), "kube-proxy"))
    if mode(context) == "ipvs":
        return Requirements(packages=["ipset"], kernel_modules=["ip_vs", "ip_vs_rr"], listeners=listeners)
    return Requirements(listeners=listeners)


DEFINITION = Definition(
    role="proxy",
    options=ProxyOptions,
    hosts=Hosts.NODES,
    steps={"proxy": component_step(component, immutable=[VERSION])},
    component=component,
    certificates=certificates,
    requirements=requirements,
    opens_files_as="",
)
