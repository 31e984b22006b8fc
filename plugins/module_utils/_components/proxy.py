"""kube-proxy."""

from __future__ import annotations

from dataclasses import replace

from .._base import addresses, flags, paths
from .._host import units
from .._host.component import Component
from .._host.health import Health
from .._host.stale_state import StaleState
from .._pki.model import Certificate
from .common import programs, releases
from .common.context import HostContext

HEALTH_PORT = 10256
_CLIENT = Certificate("kube-proxy-client", "system:kube-proxy", ["client"])
# The same path in every release, or an upgrade would take the rules for another program's and drop them.
_CURRENT = f"{paths.RELEASES}/proxy/kube-proxy"
# kube-proxy empties the chain of an endpoint that has gone, and deletes it later. If it restarts in between and the
# endpoint is back, it takes the empty chain for a finished one. Once a rule points at that chain, the table has to go.
_DELETE_EMPTY_CHAINS = (
    "for f in ip ip6; do nft list table $f kube-proxy 2>/dev/null"
    r' | sed -n "/^\tchain endpoint-/{N;s/ {\n\t}//;T;s/\tchain/delete chain $f kube-proxy/p}"'
    " | nft -f - || nft delete table $f kube-proxy; done"
)


def certificates(context: HostContext) -> list[Certificate]:
    return [_CLIENT] if context.settings.proxy.enabled else []


def mode(context: HostContext) -> str:
    return context.settings.proxy.mode or ("nftables" if context.facts.kernel >= [5, 13] else "iptables")


def component(context: HostContext) -> Component:
    options = context.settings.proxy
    if not options.enabled:
        return Component("kube-proxy")
    kubeconfig = programs.client_config(context, options.kubeconfig, _CLIENT)
    own = {
        # Without it kube-proxy waits for the Node's status to learn the address.
        "bind-address": options.bind_address or context.member.ips[0],
        "cluster-cidr": ",".join(map(str, context.settings.kube.pod_cidrs)),
        "healthz-bind-address": f"0.0.0.0:{HEALTH_PORT}",
        "hostname-override": options.hostname or context.member.name,
        "kubeconfig": kubeconfig.path,
        "proxy-mode": mode(context),
    }
    args = programs.arguments(context, options, own)
    listening = f"http://{flags.value_of('healthz-bind-address', args)}"
    host, port = addresses.reachable_at(addresses.host_of(listening)), listening.rpartition(":")[2]
    # /healthz also fails while the node is being deleted.
    health = Health(f"http://{addresses.host_port(host, port if port.isdigit() else HEALTH_PORT)}/livez", settle=1)
    before_start = " ".join(units.command_words(["/bin/sh", "-c", _DELETE_EMPTY_CHAINS]))
    settings = [f"ExecStartPre=-{before_start}"] if mode(context) == "nftables" else []
    return replace(
        programs.program(context, "kube-proxy", args, health, kubeconfig=kubeconfig, settings=settings),
        links={_CURRENT: releases.kubernetes(context, "kube-proxy").program("kube-proxy")},
        # Its rules outlive it, and would send Services' traffic to pods that are long gone.
        stale_states=[StaleState(mode(context), commands=[[_CURRENT, "--cleanup"]])],
    )
