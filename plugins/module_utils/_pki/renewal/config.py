"""What a host's renewal is told, and the names by which hosts ask the control planes. It needs no cryptography."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._k8s import rbac
from ..._k8s.client import Access, Object

NAME, JOB = "boatyard-renewal", "boatyard-renewer"
# A host without the CAs' keys asks this signer, as the user HOST_USER + its name in the group HOSTS.
SIGNER, HOST_USER, HOSTS = "boatyard.kube/renewal", "boatyard:host:", "boatyard:hosts"
REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
# This annotation of a request holds the certificate that is to be renewed.
PRESENT = "boatyard.kube/certificate"


@dataclass(frozen=True)
class Config:
    node_name: str
    # This maps the name of each of the components' certificates to its CA.
    issuers: dict[str, str]
    # The host tries these API servers in order. A control plane has only its own.
    servers: list[Access]
    is_control_plane: bool = False
    is_node: bool = False
    is_only_control_plane: bool = False
    # A control plane's API server advertises this address.
    api_address: str = ""
    # A cfssl server has the keys of these CAs.
    remote_issuers: list[str] = field(default_factory=list)
    # Every node has client certificates with these common names.
    node_clients: list[str] = field(default_factory=list)


def rights() -> list[Object]:
    asking = rbac.rule("certificates.k8s.io", ["certificatesigningrequests"], ["create", "get"])
    name = "boatyard:renewal"
    return [rbac.role(name, [asking]), rbac.binding(name, name, rbac.subject("Group", HOSTS))]
