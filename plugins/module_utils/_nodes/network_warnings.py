"""Finds what a cluster asks of its pod network in vain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._base import codec
from .._base.errors import some
from .._host.module_call import ModuleCall
from .._k8s.client import Access, Client, connect
from .._k8s.kinds import name_of
from . import encapsulation_record, peers

_POLICIES = "/apis/networking.k8s.io/v1/networkpolicies"


@dataclass(frozen=True)
class NetworkWarnings:
    access: Access
    # This is the value of kube_network, which ignores NetworkPolicy objects.
    network: str


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module network_warnings."""
    plan = codec.loads(NetworkWarnings, call.params["spec"])
    client = connect(plan.access, call.changes.check_mode)
    call.changes.unfinished |= client is None
    for warning in find(client, plan.network) if client else ():
        call.warn(warning)
    return call.changes.result()


def find(client: Client, network: str) -> list[str]:
    found = []
    if policies := sorted(map(name_of, client.items(_POLICIES))):
        found.append(
            f"kube_network is {network}, which ignores NetworkPolicy objects, so these restrict nothing: "
            f"{some(policies)}. With kube_network: cilium they are enforced"
        )
    if record := client.get(encapsulation_record.PATH):
        found += about_nodes(encapsulation_record.peers_in(client), record.get("data", {}).get("encapsulation", ""))
    return found


def about_nodes(known: Mapping[str, peers.Peer], encapsulation: str) -> list[str]:
    """Names the Ready nodes of the routed network that the check of pod traffic leaves out, wholly or in a family."""
    found, ready = [], {name: peer for name, peer in sorted(known.items()) if peer.ready}
    older = [name for name, peer in ready.items() if not peer.encapsulation]
    if older and encapsulation == peers.VXLAN:
        found.append(
            f"the cluster uses VXLAN, but the route controller of an older release runs on {some(older)}. Such a "
            "node is reached only by direct routes, which are not checked; run boatyard.kube.bootstrap on it, or "
            "replace it if it came from userdata"
        )
    unrouted = [f"{cidr} ({name})" for name, peer in ready.items() for cidr, via in peer.routes.items() if not via]
    if unrouted:
        found.append(
            f"no route leads to the pods in {some(unrouted)}, since the Node has no InternalIP of that family; see "
            "what its kubelet or the cloud controller reports"
        )
    return found
