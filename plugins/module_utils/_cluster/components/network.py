"""The choice of pod network, and the routed one: a bridge on each node, and a route to every other node's bridge."""

from __future__ import annotations

import inspect
from dataclasses import replace
from typing import Any

from ..._api.objects import Manifests
from ..._base import paths, wire
from ..._base.errors import InvalidInput
from ..._host import units
from ..._host.component import Component
from ..._host.files import File
from ..._host.health import Health
from ..._host.leftovers import Leftover
from ..._pki.model import Certificate
from .. import route_keeper, steps
from ..site import Site
from . import common, flannel, rbac, user_cni

NAME = "boatyard-routes"
CNI_CONFIG = f"{paths.CNI_CONFIG}/10-boatyard.conflist"
_CLIENT = Certificate("routes-client", "boatyard:routes", ["client"])
PROGRAM = f"{paths.RELEASES}/routes/route_keeper.py"
_CONFIG = f"{paths.KUBERNETES}/routes.json"
_SYNCED = f"/run/{NAME}/synced"
# It would stand in the way of another network.
_KEEPERS_WORK = Leftover(
    "routed",
    paths=[CNI_CONFIG],
    commands=[
        *(["ip", family, "route", "flush", "proto", route_keeper.PROTOCOL] for family in ("-4", "-6")),
        ["nft", "delete", "table", "inet", "boatyard"],
    ],
)
# Its route to the node's range would win over that of another network's link.
_BRIDGE = Leftover("bridge", commands=[["ip", "link", "delete", "cni0"]])
_SMALLEST_IPV6_MTU = 1280


def is_routed(site: Site) -> bool:
    return site.settings.kube.network == "routed"


def keeper_text() -> str:
    return inspect.getsource(route_keeper)


def certificates(site: Site) -> list[Certificate]:
    return [_CLIENT] if is_routed(site) else [flannel.CLIENT] if flannel.is_chosen(site) else []


def rights() -> list[dict[str, Any]]:
    name = _CLIENT.common_name
    return [rbac.reader_role(name, {"": ["nodes"]}), rbac.binding(name, name, rbac.subject("User", name))]


def _manifests(site: Site) -> Manifests:
    others = {"routed": rights(), "flannel": flannel.rights()}
    chosen = others.pop(site.settings.kube.network, [])
    return Manifests(site.admin_access, chosen, [item for objects in others.values() for item in objects])


def _other(site: Site) -> Component:
    """The network that `component` is not about. It goes first, so that its clean-up spares the new one's routes."""
    return Component(NAME if flannel.is_chosen(site) else flannel.NAME)


def has_no_other(site: Site) -> bool:
    return _other(site).name not in site.facts.components


def _check(site: Site) -> None:
    user_cni.check(site)
    mtu = site.settings.network.mtu
    if mtu and mtu < _SMALLEST_IPV6_MTU and any(cidr.version == 6 for cidr in site.settings.kube.pod_cidrs):
        raise InvalidInput(f"network_mtu: IPv6 needs at least {_SMALLEST_IPV6_MTU}, not {mtu}")


def component(site: Site) -> Component:
    _check(site)
    if flannel.is_chosen(site):
        return flannel.component(site)
    if not is_routed(site):
        return Component(NAME)
    options = site.settings.network
    kubeconfig = replace(common.client_config(site, options.kubeconfig, _CLIENT), embed=False)
    config = {
        "kubeconfig": kubeconfig.path,
        "node": site.member.name,
        "link": site.member.link,
        "mtu": options.mtu,
        "cluster_cidrs": [str(cidr) for cidr in site.settings.kube.pod_cidrs],
        "masquerade": options.masquerade,
        "cni_config": CNI_CONFIG,
        "synced": _SYNCED,
        "verbose": common.verbosity(site, options.verbosity) >= 2,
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
            units.service(NAME, [site.facts.python, "-I", "-u", PROGRAM, _CONFIG], settings=settings),
            File(PROGRAM, keeper_text()),
            File(_CONFIG, wire.document(config)),
        ],
        health=Health(
            path=_SYNCED if site.member.registers else f"/run/{NAME}", upstreams=[kubeconfig.server], needed=1
        ),
        kubeconfigs=[kubeconfig],
        leftovers=[_KEEPERS_WORK, _BRIDGE],
    )


STEPS = {
    "network_rights": steps.spec(_manifests),
    "other_network": steps.component(_other),
}
