"""Asks a link who has an address, with ARP or neighbour discovery, which a host answers whatever its firewall drops."""

from __future__ import annotations

import ipaddress
import select
import socket
import struct
import time
from collections.abc import Callable

from .._base import addresses
from .._base.timeouts import stretched

_REQUESTS, _SECONDS_EACH = 3, 0.2
_ARP = 0x806
# The hardware is Ethernet and the protocol IPv4, and their addresses have 6 and 4 bytes.
_ARP_HEADER = struct.pack("!HHBB", 1, 0x800, 6, 4)
_ARP_REQUEST, _ARP_REPLY = b"\0\1", b"\0\2"
_SOLICITATION, _ADVERTISEMENT = 135, 136
# These are the type and the length of the options that carry a MAC address.
_SOURCE_MAC, _TARGET_MAC = b"\1\1", b"\2\1"


def who_has(address: str, link: str, own_address: str, own_mac: str) -> list[str]:
    """Returns the MAC addresses that answer. This host's own link is never among them."""
    target, mac = ipaddress.ip_address(address).packed, bytes.fromhex(own_mac.replace(":", ""))
    return (_ask_by_arp if addresses.family(address) == 4 else _ask_by_ndp)(target, link, own_address, mac)


def _ask_by_arp(target: bytes, link: str, own_address: str, mac: bytes) -> list[str]:
    request = _ARP_HEADER + _ARP_REQUEST + mac + socket.inet_aton(own_address) + bytes(6) + target

    def sender(packet: bytes) -> bytes:
        return packet[8:14] if packet.startswith(_ARP_HEADER + _ARP_REPLY) and packet[14:18] == target else b""

    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as channel:
        channel.bind((link, _ARP))
        return _collect(channel, request, (link, _ARP, 0, 0, b"\xff" * 6), sender)


def _ask_by_ndp(target: bytes, link: str, own_address: str, mac: bytes) -> list[str]:
    # The kernel fills in the checksum.
    request = bytes([_SOLICITATION]) + bytes(7) + target + _SOURCE_MAC + mac
    group = ipaddress.ip_address("ff02::1:ff00:0") + int.from_bytes(target[-3:], "big")

    def sender(packet: bytes) -> bytes:
        if packet[0] != _ADVERTISEMENT or packet[8:24] != target:
            return b""
        options = (packet[start : start + 8] for start in range(24, len(packet), 8))
        return next((option[2:] for option in options if option.startswith(_TARGET_MAC)), b"")

    with socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6) as channel:
        # A host drops a solicitation with any other hop limit.
        channel.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
        channel.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_LOOP, 0)
        channel.bind((own_address, 0))
        return _collect(channel, request, (str(group), 0, 0, socket.if_nametoindex(link)), sender)


def _collect(
    channel: socket.socket, request: bytes, destination: tuple[object, ...], sender: Callable[[bytes], bytes]
) -> list[str]:
    """It listens for the whole time, since a second host may answer too."""
    found = set()
    for _ in range(_REQUESTS):
        channel.sendto(request, destination)
        deadline = time.monotonic() + stretched(_SECONDS_EACH)
        while (left := deadline - time.monotonic()) > 0 and select.select([channel], [], [], left)[0]:
            found.add(sender(channel.recv(1500)))
    return sorted(mac.hex(":") for mac in found if mac)
