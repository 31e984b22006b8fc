"""The unit that brings back a node's rules after a flush."""

from __future__ import annotations

from .._agents import netfilter_restorer, packer
from .._agents.netfilter_restorer import CANARY_CHAIN, CANARY_TABLE, NAT, STARTED, WITH_KUBE_PROXY
from .._base import paths
from .._host import units
from .._host.component import Component
from .._host.files import File
from .._host.health import Health
from .._host.stale_state import StaleState
from . import network, proxy
from .common.context import HostContext
from .common.definition import Definition, Hosts, component_step

NAME = "boatyard-netfilter"
PROGRAM = f"{paths.RELEASES}/netfilter/netfilter_keeper.py"
_CLEAN_UP = [
    ["nft", "delete", "table", *CANARY_TABLE],
    [*NAT, "--flush", CANARY_CHAIN],
    [*NAT, "--delete-chain", CANARY_CHAIN],
]


def agent_script() -> str:
    return packer.pack(netfilter_restorer)


def component(context: HostContext) -> Component:
    # A machine that joins by itself is given Python and the cluster's programs only for the routed network.
    if context.joins and not network.is_routed(context):
        return Component(NAME)
    # In its other modes kube-proxy notices a flush by itself.
    flags = [WITH_KUBE_PROXY] if context.settings.proxy.enabled and proxy.mode(context) == "nftables" else []
    return Component(
        NAME,
        files=[
            units.service(NAME, [context.facts.python, "-Iu", PROGRAM, paths.CNI_BIN, *flags]),
            File(PROGRAM, agent_script()),
        ],
        health=Health(path=STARTED, timeout=30),
        stale_states=[StaleState(f"canaries {flags}", paths=[STARTED], commands=_CLEAN_UP)],
    )


DEFINITION = Definition(
    role="network",
    options=None,
    hosts=Hosts.NODES,
    steps={"netfilter": component_step(component)},
    component=component,
)
