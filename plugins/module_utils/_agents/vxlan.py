"""The commands and rules of a node's VXLAN links. Each address family has a link, which tunnels in that family."""

from __future__ import annotations

import hashlib
import ipaddress
from typing import Any

from .._nodes.peers import family, gateway_of

PORT, VNI = 4789, 177
LINKS = {4: "boatyard4", 6: "boatyard6"}
OVERHEAD = {4: 50, 6: 70}
_NFT_FAMILIES = {4: "ip", 6: "ip6"}


def mac_of(address: str) -> str:
    """The link's MAC address follows from the node's address, so no node has to publish it."""
    return "02:" + hashlib.sha256(address.encode()).digest()[:5].hex(":")


def next_hop(address: str) -> str:
    """IPv6 refuses a next hop that another link has a route to, so it gets a link-local one."""
    if family(address) == 4:
        return address
    return str(ipaddress.ip_address("fe80::") + int(mac_of(address).replace(":", ""), 16))


def link_commands(found: dict[str, Any] | None, cidr: str, address: str, mtu: int) -> list[str]:
    """The link has the bridge's address too, so that what the node itself sends to pods is answered through it."""
    name, gateway, commands = LINKS[family(cidr)], gateway_of(cidr), []
    held = [entry["local"] for entry in (found or {}).get("addr_info", []) if entry["scope"] == "global"]
    if found and (found["address"], held) != (mac_of(address), [gateway]):
        found, commands = None, [f"link del {name}"]
    if not found:
        # The MAC address is given at creation, because udev's MACAddressPolicy replaces only a random one.
        tunnel = f"type vxlan id {VNI} dstport {PORT} local {address} nolearning"
        commands += [
            f"link add {name} address {mac_of(address)} mtu {mtu} {tunnel}",
            f"address add {gateway} dev {name}{' nodad noprefixroute' if family(cidr) == 6 else ''}",
        ]
    if not found or found["mtu"] != mtu or "UP" not in found["flags"]:
        commands.append(f"link set {name} mtu {mtu} up")
    return commands


def neighbour_commands(link: str, addresses: set[str], found: list[dict[str, Any]]) -> list[str]:
    wanted = {(next_hop(address), mac_of(address)) for address in addresses}
    present = {(entry["dst"], entry["lladdr"]) for entry in found}
    return [f"neigh del {hop} dev {link}" for hop, _ in sorted(present - wanted)] + [
        f"neigh replace {hop} lladdr {mac} dev {link} nud permanent" for hop, mac in sorted(wanted - present)
    ]


def forwarding_commands(link: str, addresses: set[str], found: list[dict[str, Any]]) -> list[str]:
    """Returns commands for the program `bridge`."""
    wanted = {(mac_of(address), address) for address in addresses}
    present = {(entry["mac"], entry["dst"]) for entry in found if "dst" in entry}
    return [f"fdb del {mac} dev {link} dst {to}" for mac, to in sorted(present - wanted)] + [
        f"fdb replace {mac} dev {link} dst {to}" for mac, to in sorted(wanted - present)
    ]


def masquerade_chain(cidrs: list[str], addresses: set[str]) -> str:
    """What pods send to nodes goes beside the tunnel, where a cloud or a strict rp_filter drops pod addresses."""
    rules = ""
    for cidr in cidrs:
        if nodes := _of_family(addresses, family(cidr)):
            ip = _NFT_FAMILIES[family(cidr)]
            rules += f"{ip} saddr {cidr} {ip} daddr {{ {nodes} }} masquerade fully-random\n"
    return f"chain to_nodes {{\ntype nat hook postrouting priority 100;\n{rules}}}\n"


def filter_chains(addresses: set[str], bridge: str) -> str:
    """Drops our tunnel's packets unless a node sent them. A pod's are dropped before they get its node's address."""
    ours = f"udp dport {PORT} @th,96,24 {VNI}"
    rules = f'iifname "{bridge}" {ours} drop\n'
    chains = f"chain forward {{\ntype filter hook forward priority -10;\n{rules}}}\n"
    for version, ip in _NFT_FAMILIES.items():
        if nodes := _of_family(addresses, version):
            rules += f"{ours} {ip} saddr {{ {nodes} }} return\n"
    return f"{chains}chain input {{\ntype filter hook input priority -10;\n{rules}{ours} counter drop\n}}\n"


def _of_family(addresses: set[str], version: int) -> str:
    return ", ".join(sorted(address for address in addresses if family(address) == version))
