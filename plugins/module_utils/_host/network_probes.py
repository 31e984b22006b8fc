"""Asks, from this host, whether an address can be reached and whether a DNS server answers."""

from __future__ import annotations

import ipaddress
import os
import socket
import struct

from .._base.timeouts import stretched

TIMEOUT_SECONDS = 1
_RECORD_TYPES = {4: 1, 6: 28}


def has_route(address: str) -> bool:
    try:
        _datagram_socket(address, 1).close()
    except OSError:
        return False
    return True


def connection_fault(address: str, port: int) -> str:
    """Returns why the address accepts no connection, or "" if it does."""
    try:
        socket.create_connection((address, port), stretched(TIMEOUT_SECONDS)).close()
    except OSError as error:
        return error.strerror or str(error)
    return ""


def dns_fault(server: str, name: str, expected: str, port: int = 53) -> str:
    """Returns the fault, or "" if the server resolves the name to `expected`. If that is empty, any answer will do."""
    wanted, query_id = ipaddress.ip_address(expected or server), os.urandom(2)
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    # The query has one question in the class IN, and asks for recursion.
    query = query_id + struct.pack("!5H", 0x100, 1, 0, 0, 0) + labels
    query += struct.pack("!B2H", 0, _RECORD_TYPES[wanted.version], 1)
    try:
        with _datagram_socket(server, port) as connection:
            connection.send(query)
            answer = connection.recv(4096)
    except OSError as error:
        return error.strerror or str(error)
    if answer[:2] != query_id:
        return "what came back is no answer"
    record = struct.pack("!H", len(wanted.packed)) + wanted.packed
    return "" if not expected or record in answer[len(query) :] else f"its answer for {name} is not {expected}"


def _datagram_socket(address: str, port: int) -> socket.socket:
    connection = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        connection.settimeout(stretched(TIMEOUT_SECONDS))
        connection.connect((address, port))
    except OSError:
        connection.close()
        raise
    return connection
