"""Decides what a host may have renewed: only a certificate that it holds already, and that a member like it needs."""

from __future__ import annotations

import base64
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from cryptography.x509 import Certificate as Parsed

from ..._k8s.client import Object
from .. import x509
from ..model import CLUSTER_CA, ETCD_CA, ETCD_CLIENT_NAME, Certificate
from .config import HOST_USER, HOSTS, PRESENT


class Denied(Exception):
    """Says why a request is not signed. Any text that it takes from the request is quoted."""


@dataclass(frozen=True)
class Cluster:
    # This has the cluster's CA and etcd's, by name.
    authorities: Mapping[str, Parsed]
    # This maps each Node to its name and addresses.
    nodes: Mapping[str, Collection[str]]
    # It is asked only for a host that claims to be a member, so that nodes are served even if etcd cannot be asked.
    is_etcd_member: Callable[[str], bool]
    node_clients: Collection[str]


def allowed(request: Object, cluster: Cluster) -> tuple[Certificate, str]:
    """Returns the certificate to issue, and the request in PEM. All but the dates come from the present certificate."""
    spec = request["spec"]
    user = str(spec.get("username", ""))
    if not user.startswith(HOST_USER) or HOSTS not in (spec.get("groups") or []):
        raise Denied(f"its requester {user!r} is not a host of the inventory")
    present = x509.load_certificate(request["metadata"].get("annotations", {}).get(PRESENT))
    pem = base64.b64decode(spec["request"]).decode(errors="replace")
    if present is None or not x509.is_request_of(pem, present):
        raise Denied("it does not show that its requester has the key of the certificate")
    try:
        issuers = [name for name, authority in cluster.authorities.items() if x509.is_signed_by(present, authority)]
    except x509.UNREADABLE:
        issuers = []
    if not issuers or x509.is_authority(present):
        raise Denied("the certificate is not one that the cluster's CA or etcd's has issued to a component")
    wanted = x509.described(present, request["metadata"]["name"], issuers[0])
    _check_identity(wanted, user.removeprefix(HOST_USER), cluster)
    return wanted, pem


def _check_identity(wanted: Certificate, host: str, cluster: Cluster) -> None:
    identity = wanted.issuer, wanted.common_name, wanted.organizations
    of_node = [(CLUSTER_CA, f"system:node:{host}", ["system:nodes"])]
    of_node += [(CLUSTER_CA, name, []) for name in cluster.node_clients if wanted.usages == ["client"]]
    if identity == (CLUSTER_CA, HOST_USER + host, [HOSTS]):
        if host not in cluster.nodes and not cluster.is_etcd_member(host):
            raise Denied(f"{host!r} is neither a Node nor a member of etcd")
    elif identity in of_node:
        if host not in cluster.nodes:
            raise Denied(f"there is no Node {host!r}")
        # An address that has moved to another machine must run out with the certificate that has it.
        for other, claimed in sorted(cluster.nodes.items()):
            if other != host and (taken := sorted(set(wanted.sans).intersection(claimed))):
                raise Denied(f"{taken[0]!r} belongs to the Node {other!r}")
    elif identity in ((ETCD_CA, host, []), (ETCD_CA, ETCD_CLIENT_NAME, [])):
        if not cluster.is_etcd_member(host):
            raise Denied(f"{host!r} is no member of etcd")
    else:
        raise Denied(f"{wanted.common_name!r} in the groups {wanted.organizations} is not an identity of {host!r}")
