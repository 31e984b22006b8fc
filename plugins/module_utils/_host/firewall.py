"""What firewalld and ufw must let through, as files and the commands that load them."""

from __future__ import annotations

from dataclasses import dataclass, field

from .files import HEADER, File

VRRP = "/vrrp"
_VRRP_PROTOCOL = 112


@dataclass(frozen=True)
class FirewallRules:
    # Each entry is written like 6443/tcp or 30000-32767/udp, or for VRRP to a multicast group like 224.0.0.151/vrrp.
    ports: list[str] = field(default_factory=list)
    # All traffic from and to pods is let through, because Kubernetes filters it.
    pod_cidrs: list[str] = field(default_factory=list)

    @property
    def numbered_ports(self) -> list[str]:
        return [port for port in self.ports if not port.endswith(VRRP)]

    @property
    def vrrp_groups(self) -> list[str]:
        return [port.removesuffix(VRRP) for port in self.ports if port.endswith(VRRP)]


def for_firewalld(openings: FirewallRules) -> tuple[list[File], list[list[str]]]:
    """Returns files and commands. It uses policies, because they apply whatever zone the host's links are in."""
    ports = ['<port port="{}" protocol="{}"/>'.format(*port.split("/")) for port in openings.numbered_ports]
    ports += [f'<protocol value="{_VRRP_PROTOCOL}"/>'] if openings.vrrp_groups else []
    anywhere = '<ingress-zone name="ANY"/>'
    written = [
        _xml("zones/boatyard-pods", "zone", "ACCEPT", [f'<source address="{cidr}"/>' for cidr in openings.pod_cidrs]),
        _xml("policies/boatyard-to-pods", "policy", "ACCEPT", [anywhere, '<egress-zone name="boatyard-pods"/>']),
        _xml("policies/boatyard-to-host", "policy", "CONTINUE", [anywhere, '<egress-zone name="HOST"/>', *ports]),
    ]
    return written, [["firewall-cmd", "--reload"]]


def for_ufw(openings: FirewallRules) -> tuple[list[File], list[list[str]]]:
    ports = "|".join(port.replace("-", ":") for port in openings.numbered_ports)
    profile = f"{HEADER}[boatyard]\ntitle=Kubernetes\ndescription=Kubernetes components\nports={ports}\n"
    calls = [["ufw", "allow", "boatyard"], ["ufw", "app", "update", "boatyard"]]
    for cidr in openings.pod_cidrs:
        calls += [["ufw", "allow", "from", cidr], *(["ufw", "route", "allow", way, cidr] for way in ("from", "to"))]
    # Older releases of ufw have no name for VRRP, and nothing else is sent to the group.
    calls += [["ufw", "allow", "to", group] for group in openings.vrrp_groups]
    return [File("/etc/ufw/applications.d/boatyard", profile)], calls


def _xml(name: str, tag: str, target: str, children: list[str]) -> File:
    lines = ['<?xml version="1.0" encoding="utf-8"?>', f'<{tag} target="{target}">', *(f"  {c}" for c in children)]
    return File(f"/etc/firewalld/{name}.xml", "\n".join([*lines, f"</{tag}>\n"]))
