"""What the route controllers tell each other, the cluster and the checks."""

from __future__ import annotations

import ipaddress
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

DIRECT, VXLAN = "none", "vxlan"
FORMAT = 1
# Each controller puts the encapsulation that its node accepts, and the node's MTU, into this annotation.
ANNOTATION = "boatyard.kube/network"
# This ConfigMap has the encapsulation that the cluster has chosen.
CONFIG_MAPS, CHOICE = "/api/v1/namespaces/kube-system/configmaps", "boatyard-network"
SMALLEST_MTU = {4: 576, 6: 1280}

# This maps each pod range of a node to the node's address of that family.
Routes = dict[str, str]


@dataclass(frozen=True)
class Peer:
    routes: Routes
    ready: bool = False
    # It is empty until the node's controller has started, and on a node with the controller of an older release.
    encapsulation: str = ""
    mtu: int = 0


@dataclass(frozen=True)
class Report:
    """A controller's view after its last round."""

    node: str
    peers: dict[str, Peer]
    # This has what could not be set up, by the node that it concerns.
    faults: dict[str, str]


def routes_of(node: dict[str, Any]) -> Routes:
    # A node writes its own status, so nothing from it is used unparsed.
    gateways = {}
    for entry in reversed(node.get("status", {}).get("addresses", [])):
        with suppress(ValueError):
            if entry["type"] == "InternalIP" and "%" not in entry["address"]:
                ip = ipaddress.ip_address(entry["address"])
                gateways[ip.version] = str(ip)
    ranges = [ipaddress.ip_network(cidr) for cidr in node.get("spec", {}).get("podCIDRs", [])]
    return {str(cidr): gateways.get(cidr.version, "") for cidr in ranges}


def peer_of(node: dict[str, Any]) -> Peer:
    conditions = node.get("status", {}).get("conditions", [])
    ready = any((entry["type"], entry["status"]) == ("Ready", "True") for entry in conditions)
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        said = json.loads(node["metadata"]["annotations"][ANNOTATION])
        if said["encapsulation"] in (DIRECT, VXLAN) and said["mtu"] in range(1, 1 << 16):
            return Peer(routes_of(node), ready, said["encapsulation"], int(said["mtu"]))
    return Peer(routes_of(node), ready)


def family(address: str) -> int:
    return 6 if ":" in address else 4


def gateway_of(cidr: str) -> str:
    """Returns the address of the node's bridge, as the plugin host-local chooses it."""
    return str(ipaddress.ip_network(cidr).network_address + 1)
