"""What firewalld and ufw must let through, as files and the commands that load them."""

from __future__ import annotations

from dataclasses import dataclass, field

from .files import HEADER, File


@dataclass(frozen=True)
class FirewallRules:
    # Each entry is written like 6443/tcp or 30000-32767/udp.
    ports: list[str] = field(default_factory=list)
    # All traffic from and to pods is let through, because Kubernetes filters it.
    pod_cidrs: list[str] = field(default_factory=list)


def for_firewalld(openings: FirewallRules) -> tuple[list[File], list[list[str]]]:
    """Returns files and commands. It uses policies, because they apply whatever zone the host's links are in."""
    ports = ['<port port="{}" protocol="{}"/>'.format(*port.split("/")) for port in openings.ports]
    anywhere = '<ingress-zone name="ANY"/>'
    written = [
        _xml("zones/boatyard-pods", "zone", "ACCEPT", [f'<source address="{cidr}"/>' for cidr in openings.pod_cidrs]),
        _xml("policies/boatyard-to-pods", "policy", "ACCEPT", [anywhere, '<egress-zone name="boatyard-pods"/>']),
        _xml("policies/boatyard-to-host", "policy", "CONTINUE", [anywhere, '<egress-zone name="HOST"/>', *ports]),
    ]
    return written, [["firewall-cmd", "--reload"]]


def for_ufw(openings: FirewallRules) -> tuple[list[File], list[list[str]]]:
    ports = "|".join(port.replace("-", ":") for port in openings.ports)
    profile = f"{HEADER}[boatyard]\ntitle=Kubernetes\ndescription=Kubernetes components\nports={ports}\n"
    calls = [["ufw", "allow", "boatyard"], ["ufw", "app", "update", "boatyard"]]
    for cidr in openings.pod_cidrs:
        calls += [["ufw", "allow", "from", cidr], *(["ufw", "route", "allow", way, cidr] for way in ("from", "to"))]
    return [File("/etc/ufw/applications.d/boatyard", profile)], calls


def _xml(name: str, tag: str, target: str, children: list[str]) -> File:
    lines = ['<?xml version="1.0" encoding="utf-8"?>', f'<{tag} target="{target}">', *(f"  {c}" for c in children)]
    return File(f"/etc/firewalld/{name}.xml", "\n".join([*lines, f"</{tag}>\n"]))
