"""The choice of pod network, and the routed one: a bridge on each node, and a route to every other node's bridge."""

from __future__ import annotations

import inspect
from dataclasses import replace
from typing import Any

from .._agents import route_controller
from .._base import codec, paths
from .._base.errors import InvalidInput
from .._host import units
from .._host.component import Component
from .._host.files import File
from .._host.health import Health
from .._host.stale_state import StaleState
from .._k8s import rbac
from .._k8s.apply import Manifests
from .._pki.model import Certificate
from . import flannel, user_cni
from .common import definition, programs
from .common.context import HostContext

NAME = "boatyard-routes"
CNI_CONFIG = f"{paths.CNI_CONFIG}/10-boatyard.conflist"
_CLIENT = Certificate("routes-client", "boatyard:routes", ["client"])
PROGRAM = f"{paths.RELEASES}/routes/route_keeper.py"
_CONFIG = f"{paths.KUBERNETES}/routes.json"
_SYNCED = f"/run/{NAME}/synced"
# It would stand in the way of another network.
_KEEPERS_WORK = StaleState(
    "routed",
    paths=[CNI_CONFIG],
    commands=[
        *(["ip", family, "route", "flush", "proto", route_controller.PROTOCOL] for family in ("-4", "-6")),
        ["nft", "delete", "table", "inet", "boatyard"],
    ],
)
# Its route to the node's range would win over that of another network's link.
_BRIDGE = StaleState("bridge", commands=[["ip", "link", "delete", "cni0"]])
_SMALLEST_IPV6_MTU = 1280


def is_routed(context: HostContext) -> bool:
    return context.settings.kube.network == "routed"


def keeper_text() -> str:
    return inspect.getsource(route_controller)


def certificates(context: HostContext) -> list[Certificate]:
    return [_CLIENT] if is_routed(context) else [flannel.CLIENT] if flannel.is_chosen(context) else []


def rights() -> list[dict[str, Any]]:
    name = _CLIENT.common_name
    return [rbac.reader_role(name, {"": ["nodes"]}), rbac.binding(name, name, rbac.subject("User", name))]


def _manifests(context: HostContext) -> Manifests:
    others = {"routed": rights(), "flannel": flannel.rights()}
    chosen = others.pop(context.settings.kube.network, [])
    return Manifests(context.admin_access, chosen, [item for objects in others.values() for item in objects])


def _other(context: HostContext) -> Component:
    """The network that `component` is not about. It goes first, so that its clean-up spares the new one's routes."""
    return Component(NAME if flannel.is_chosen(context) else flannel.NAME)


def has_no_other(context: HostContext) -> bool:
    return _other(context).name not in context.facts.components


def _check(context: HostContext) -> None:
    user_cni.check(context)
    mtu = context.settings.network.mtu
    if mtu and mtu < _SMALLEST_IPV6_MTU and any(cidr.version == 6 for cidr in context.settings.kube.pod_cidrs):
        raise InvalidInput(f"network_mtu: IPv6 needs at least {_SMALLEST_IPV6_MTU}, not {mtu}")


def component(context: HostContext) -> Component:
    _check(context)
    if flannel.is_chosen(context):
        return flannel.component(context)
    if not is_routed(context):
        return Component(NAME)
    options = context.settings.network
    kubeconfig = replace(programs.client_config(context, options.kubeconfig, _CLIENT), embed=False)
    config = {
        "kubeconfig": kubeconfig.path,
        "node": context.member.name,
        "link": context.member.link,
        "mtu": options.mtu,
        "cluster_cidrs": [str(cidr) for cidr in context.settings.kube.pod_cidrs],
        "masquerade": options.masquerade,
        "cni_config": CNI_CONFIG,
        "synced": _SYNCED,
        "verbose": programs.verbosity(context, options.verbosity) >= 2,
    }
    settings = [
        f"RuntimeDirectory={NAME}",
        "NoNewPrivileges=yes",
        "CapabilityBoundingSet=CAP_NET_ADMIN",
        "ProtectHome=yes",
    ]
    return Component(
        NAME,
        files=[
            units.service(NAME, [context.facts.python, "-I", "-u", PROGRAM, _CONFIG], settings=settings),
            File(PROGRAM, keeper_text()),
            File(_CONFIG, codec.document(config)),
        ],
        health=Health(
            path=_SYNCED if context.member.registers else f"/run/{NAME}", upstreams=[kubeconfig.server], needed=1
        ),
        kubeconfigs=[kubeconfig],
        stale_states=[_KEEPERS_WORK, _BRIDGE],
    )


STEPS = {
    "network_rights": definition.spec(_manifests),
    "other_network": definition.component(_other),
}
