"""Sends echo requests to many addresses at once, from this host or from a pod's network namespace."""

from __future__ import annotations

import ctypes
import os
import select
import socket
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from .._base.timeouts import stretched

_CLONE_NEWNET = 0x40000000
# These are by address family. The last is the socket option that tells a route's MTU.
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}
_PROTOCOLS = {4: socket.IPPROTO_ICMP, 6: socket.IPPROTO_ICMPV6}
_REQUEST, _REPLY, _HEADER_BYTES = {4: 8, 6: 128}, {4: 0, 6: 129}, {4: 20, 6: 40}
_MTU_OPTION = {4: (socket.IPPROTO_IP, 14), 6: (socket.IPPROTO_IPV6, 24)}
SMALL = 84


class Pinger:
    """Sends from the address that the namespace has on its route to `neighbour`, whose MTU is `mtu`."""

    def __init__(self, neighbour: str, namespace: str = "") -> None:
        self._version = 6 if ":" in neighbour else 4
        with _entered(namespace), socket.socket(_FAMILIES[self._version], socket.SOCK_DGRAM) as route:
            route.connect((neighbour, 9))
            self.source: str = route.getsockname()[0]
            self.mtu = route.getsockopt(*_MTU_OPTION[self._version])
            self._socket = socket.socket(_FAMILIES[self._version], socket.SOCK_RAW, _PROTOCOLS[self._version])
        self._socket.bind((self.source, 0))
        self._socket.setblocking(False)

    def close(self) -> None:
        self._socket.close()

    def silent(self, addresses: Iterable[str], size: int, seconds: float) -> set[str]:
        """Returns the addresses that do not answer a packet of `size` bytes in all. It asks three times."""
        tokens = {os.urandom(8): address for address in addresses}
        for _ in range(3):
            for token, address in list(tokens.items()):
                # An address without a route is as silent as any other.
                with suppress(OSError):
                    self._socket.sendto(self._request(token, size), (address, 0))
                self._collect(tokens, 0)
            self._collect(tokens, stretched(seconds) / 3)
        return set(tokens.values())

    def _request(self, token: bytes, size: int) -> bytes:
        # The identifier differs for each token, so that conntrack takes no request for part of an earlier flow.
        packet = struct.pack("!BBH2sH", _REQUEST[self._version], 0, 0, token[:2], 1) + token
        packet = packet.ljust(size - _HEADER_BYTES[self._version], b"\0")
        # The padding adds nothing to the sum. For IPv6 the kernel computes it.
        total = sum(struct.unpack("!8H", packet[:16])) % 0xFFFF
        return packet[:2] + struct.pack("!H", 0xFFFF - total if self._version == 4 else 0) + packet[4:]

    def _collect(self, tokens: dict[bytes, str], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while tokens and select.select([self._socket], [], [], max(deadline - time.monotonic(), 0))[0]:
            with suppress(OSError):
                packet = self._socket.recv(128)
                message = packet[(packet[0] & 15) * 4 :] if self._version == 4 else packet
                if message[:1] == bytes([_REPLY[self._version]]):
                    tokens.pop(message[8:16], None)


@contextmanager
def _entered(namespace: str) -> Iterator[None]:
    """A socket stays in the namespace that it was made in."""
    if not namespace:
        yield
        return
    with open("/proc/thread-self/ns/net", "rb") as own, open(namespace, "rb") as other:
        _set_namespace(other.fileno())
        try:
            yield
        finally:
            _set_namespace(own.fileno())


def _set_namespace(descriptor: int) -> None:
    # Python has os.setns only from 3.12.
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
