"""The names and addresses that a Node claims, in the form in which they are compared with a certificate's."""

from __future__ import annotations

import ipaddress

from .client import Object


def names_and_addresses(node: Object) -> set[str]:
    listed = [entry.get("address", "") for entry in node.get("status", {}).get("addresses") or []]
    return {_canonical(text) for text in [node["metadata"]["name"], *listed]}


def _canonical(text: str) -> str:
    try:
        ip = ipaddress.ip_address(text)
    except ValueError:
        return text.lower().rstrip(".")
    return str(getattr(ip, "ipv4_mapped", None) or ip)
