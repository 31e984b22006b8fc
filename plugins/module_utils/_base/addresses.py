"""IP addresses, ranges, host names and URLs."""

from __future__ import annotations

import ipaddress
import re
from typing import Union
from urllib.parse import urlsplit

from .errors import InvalidInput
from .values import text

Network = Union[ipaddress.IPv4Network, ipaddress.IPv6Network]

_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"


def is_address(value: str) -> bool:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return False
    return True


def address(value: object) -> str:
    written = text(value).strip("[]")
    if not is_address(written):
        raise InvalidInput(f"{value!r} is not an IP address")
    return str(ipaddress.ip_address(written))


def family(value: str) -> int:
    return 6 if ":" in value else 4


def network(value: object) -> Network:
    try:
        given = ipaddress.ip_interface(text(value))
    except ValueError:
        raise InvalidInput(f"{value!r} is not an address range such as 10.244.0.0/16") from None
    if given.ip != given.network.network_address:
        raise InvalidInput(f"{value!r} does not start its range; did you mean {given.network}?")
    return given.network


def within(ip: str, cidr: Network) -> bool:
    return ipaddress.ip_address(ip) in cidr


def dns_name(value: object) -> str:
    name = text(value).lower().rstrip(".")
    if len(name) > 253 or not re.fullmatch(rf"{_LABEL}(?:\.{_LABEL})*", name):
        raise InvalidInput(f"{value!r} is not a DNS name")
    return name


def name_or_address(value: object) -> str:
    """Reads a name that a certificate can be issued for: an address, a DNS name or a wildcard."""
    written = text(value)
    if is_address(written.strip("[]")):
        return address(written)
    return "*." + dns_name(written[2:]) if written.startswith("*.") else dns_name(written)


def host_port(host: str, port: int | str) -> str:
    return f"[{host}]:{port}" if family(host) == 6 else f"{host}:{port}"


def reachable_at(bind_address: str) -> str:
    """Returns the address at which the host itself reaches a server that listens on `bind_address`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bind_address, bind_address)


def url(value: object, default_scheme: str = "https") -> str:
    written = text(value).rstrip("/")
    if "://" not in written:
        written = f"{default_scheme}://{written}"
    try:
        parts = urlsplit(written)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", written):
        raise InvalidInput(f"{without_password(written)!r} is not an http or https URL")
    return written


def host_of(location: str) -> str:
    try:
        return urlsplit(location).hostname or ""
    except ValueError:
        raise InvalidInput(f"{without_password(location)!r} has no valid host") from None


def without_password(location: str) -> str:
    return re.sub(r"//.*@", "//", location)


def api_url(value: object) -> str:
    """Reads an API server's URL. A bare host gets the port 6443, and a full URL keeps its own."""
    written = text(value).rstrip("/")
    if is_address(written):
        written = host_port(written, 6443)
    elif "://" not in written and not re.search(r":[0-9]+$", written):
        written += ":6443"
    checked = url(written)
    if not checked.startswith("https://"):
        raise InvalidInput(f"{without_password(checked)!r} must use https")
    return checked
