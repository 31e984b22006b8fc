"""Finds out, from a control plane, who holds the API's virtual address and whether the API answers there."""

from __future__ import annotations

import ipaddress
import json
import os
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._base import addresses, codec
from .._base.errors import Failure
from .._host import commands, neighbours, network_probes
from .._host.facts import KEEPALIVED
from .._host.module_call import ModuleCall
from .._host.waiting import wait_until
from .._k8s.client import Access, Client

# A keepalived that hears no holder takes the address within this time.
ELECTION_SECONDS = 4
# This file exists while keepalived holds the address or is ready to take it.
CANDIDATE = f"/run/{KEEPALIVED}/candidate"


@dataclass(frozen=True)
class Probe:
    """What one control plane found out about the address."""

    address: str
    is_held_here: bool = False
    # These are the MAC addresses of this host's links, and of the other hosts that answer for the address.
    own_macs: list[str] = field(default_factory=list)
    answering: list[str] = field(default_factory=list)
    # This tells why the link could not be asked.
    error: str = ""
    # This tells why this cluster's API does not answer on the address. It is empty if it does.
    api_fault: str = ""
    # This host's keepalived holds the address, or is ready to take it.
    is_candidate: bool = False

    @property
    def works(self) -> bool:
        return self.is_held_here + len(self.answering) == 1 and not self.api_fault


@dataclass(frozen=True)
class AddressCheck:
    # Its server is the URL of the virtual address.
    access: Access
    # This file is as old as this host's part in the election.
    candidate_file: str
    timeout: float = 30


def is_on_link(address: str, own_address: str, prefix: int) -> bool:
    return addresses.within(address, ipaddress.ip_interface(f"{own_address}/{prefix}").network)


def probe(access: Access) -> Probe:
    address = addresses.host_of(access.server)
    links = json.loads(commands.run("ip", "-j", "address", "show", "up"))
    entries = [(link, entry) for link in links for entry in link.get("addr_info", [])]
    is_held = any(entry["local"] == address for _, entry in entries)
    own_macs = sorted({link["address"] for link in links if link.get("link_type") == "ether"})
    sources = {
        link["ifname"]: (entry["local"], link["address"])
        for link, entry in entries
        if link.get("link_type") == "ether" and entry["local"] != address and not entry.get("tentative")
        if is_on_link(address, entry["local"], entry["prefixlen"])
    }
    error = "" if sources else "it is on none of the host's Ethernet links"
    answering: set[str] = set()
    try:
        for name, (own_address, mac) in sources.items():
            answering.update(neighbours.who_has(address, name, own_address, mac))
    except OSError as failure:
        error = str(failure)
    others = sorted(answering.difference(own_macs))
    api_fault = _api_fault(access) if is_held or others else "no holder"
    return Probe(address, is_held, own_macs, others, error, api_fault, os.path.exists(CANDIDATE))


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module virtual_address."""
    check = codec.loads(AddressCheck, call.params["spec"])
    if not call.changes.check_mode:
        wait_until(lambda: faults(check), check.timeout)
    return call.changes.result()


def faults(check: AddressCheck) -> list[str]:
    # Until its election is over, a host that hears no other has not yet become a second holder.
    if fault := _election_fault(check.candidate_file):
        return [fault]
    found = probe(check.access)
    holders = (["this host"] if found.is_held_here else []) + found.answering
    if found.error:
        return [f"cannot ask who holds {found.address}: {found.error}"]
    if not holders:
        return [f"no control plane holds {found.address}, or the network does not let it use that address"]
    if len(holders) > 1:
        return [
            f"{found.address} is held by {' and '.join(holders)} at once; "
            "let multicast VRRP (IP protocol 112) pass between the control planes"
        ]
    return [f"the API does not answer at {check.access.server}: {found.api_fault}"] if found.api_fault else []


def _election_fault(candidate_file: str) -> str:
    try:
        age = time.time() - os.path.getmtime(candidate_file)
    except FileNotFoundError:
        return "keepalived is stopped, or does not find this host's API server ready"
    return "keepalived has only just found this host's API server ready" if 0 <= age < ELECTION_SECONDS else ""


def _api_fault(access: Access) -> str:
    server = urlsplit(access.server)
    # This gives up much sooner than the client does on a port that drops packets.
    if fault := network_probes.connection_fault(server.hostname or "", server.port or 443):
        return fault
    try:
        Client(access, attempts=1).call("GET", "/version")
    except (Failure, OSError) as error:
        return str(error)
    return ""
