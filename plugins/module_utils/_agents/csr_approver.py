"""A timer runs this on each control plane, to approve the kubelets' valid requests for serving certificates.

Other requests stay pending: what is wrong may be put right, and another approver may know better.
"""

from __future__ import annotations

import base64
import importlib.util
import ipaddress
import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Union
from urllib.parse import quote

from .._base.errors import Failure
from .._base.libraries import SYSTEM_PYTHON
from .._k8s.client import Access, Client, Object, Refused
from .._k8s.node_names import names_and_addresses

SIGNER = "kubernetes.io/kubelet-serving"
MAX_DAYS = 366

_REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
_NODE_USER, _NODES = "system:node:", "system:nodes"
_USAGES = {"digital signature", "server auth"}
_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
# These are the OIDs, in DER, of the two attributes that can carry extensions.
_PKCS9_EXTENSIONS = bytes.fromhex("06092a864886f70d01090e")
_MICROSOFT_EXTENSIONS = bytes.fromhex("060a2b06010401823702010e")
# No node is reached in these ranges. ::/64 includes the IPv4-mapped addresses.
_SPECIAL = ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/64", "fe80::/10", "ff00::/8")

Address = Union[ipaddress.IPv4Address, ipaddress.IPv6Address]


@dataclass(frozen=True)
class Policy:
    # In these patterns * stands for any part of one label. If there are none, a node may have only its own name.
    allowed_names: list[str]
    allowed_cidrs: list[str]
    # These patterns, domains (with all below them) and ranges would let a node pass for a part of the cluster.
    reserved_names: list[str]
    reserved_domains: list[str]
    reserved_cidrs: list[str]


@dataclass(frozen=True)
class Config:
    server: str
    ca_file: str
    cert_file: str
    key_file: str
    # This file holds what the last round logged, so that nothing is logged twice.
    logged: str


class NotApproved(Exception):
    """Says why a request is not approved. Any text that it takes from the request is quoted."""


def reason_to_refuse(request: Object, nodes: Sequence[Object], policy: Policy) -> str:
    """Returns why the request must stay pending, or "" if it is to be approved."""
    try:
        node = _requester(request["spec"])
        names, ips = _wanted(request["spec"])
        for name in names:
            _check_name(name, node, policy)
        for ip in ips:
            _check_address(ip, policy)
        _check_owner([*names, *map(str, ips)], node, nodes)
    except NotApproved as found:
        return str(found)
    return ""


def _requester(spec: Object) -> str:
    user, usages = str(spec.get("username", "")), spec.get("usages") or []
    if spec.get("signerName") != SIGNER:
        raise NotApproved(f"its signer is not {SIGNER}")
    if not user.startswith(_NODE_USER) or _NODES not in (spec.get("groups") or []):
        raise NotApproved(f"its requester {user!r} is not a node")
    if set(usages) - {"key encipherment"} != _USAGES:
        raise NotApproved(f"its usages {usages!r} are not those of a server")
    if (spec.get("expirationSeconds") or 0) > MAX_DAYS * 86400:
        raise NotApproved(f"it asks for more than {MAX_DAYS} days")
    return user[len(_NODE_USER) :]


def _wanted(spec: Object) -> tuple[list[str], list[Address]]:
    # The import is late, because most rounds find nothing pending.
    from cryptography import x509

    try:
        pem = base64.b64decode(spec["request"])
        parsed = x509.load_pem_x509_csr(pem)
        subject = sorted((part.oid.dotted_string, part.value) for part in parsed.subject)
        extensions = [extension.value for extension in parsed.extensions]
        signed, body = parsed.is_signature_valid, parsed.tbs_certrequest_bytes
    except Exception as error:
        # The library's errors share no base class, and one request must not hold up the others.
        raise NotApproved(f"it cannot be read ({type(error).__name__})") from None
    if not signed:
        raise NotApproved("its signature is wrong")
    # Where there are two of anything, the signer might read the other one.
    if pem.count(b"-----BEGIN") != 1 or body.count(_PKCS9_EXTENSIONS) > 1 or _MICROSOFT_EXTENSIONS in body:
        raise NotApproved("it can be read in more than one way")
    if subject != [("2.5.4.10", _NODES), ("2.5.4.3", spec["username"])]:
        raise NotApproved(f"its subject is not O={_NODES} with the CN {spec['username']!r}")
    if len(extensions) != 1 or not isinstance(extensions[0], x509.SubjectAlternativeName) or not len(extensions[0]):
        raise NotApproved("it must have alternative names, and no other extension")
    names = [name.lower() for name in extensions[0].get_values_for_type(x509.DNSName)]
    given = extensions[0].get_values_for_type(x509.IPAddress)
    ips = [ip for ip in given if isinstance(ip, (ipaddress.IPv4Address, ipaddress.IPv6Address))]
    if len(names) + len(ips) != len(extensions[0]):
        raise NotApproved("it has an alternative name that is no DNS name or address")
    return names, ips


def _check_name(name: str, node: str, policy: Policy) -> None:
    # Some clients compare an address with the DNS names too.
    if len(name) > 253 or not re.fullmatch(rf"(?:{_LABEL}\.)*(?![0-9]+$){_LABEL}", name):
        raise NotApproved(f"{name!r} is not a host name")
    if _matches(name, policy.reserved_names) or any(f".{name}".endswith(f".{end}") for end in policy.reserved_domains):
        raise NotApproved(f"{name!r} is reserved for the cluster")
    if not (_matches(name, policy.allowed_names) if policy.allowed_names else name == node):
        raise NotApproved(f"{name!r} is not allowed by joining_allowed_names")


def _check_address(ip: Address, policy: Policy) -> None:
    if _within(ip, [*_SPECIAL, *policy.reserved_cidrs]):
        raise NotApproved(f"'{ip}' is reserved for the cluster")
    if not _within(ip, policy.allowed_cidrs):
        raise NotApproved(f"'{ip}' is not allowed by joining_allowed_cidrs")


def _check_owner(wanted: list[str], node: str, nodes: Sequence[Object]) -> None:
    claims = {found["metadata"]["name"]: names_and_addresses(found) for found in nodes}
    if node not in claims:
        raise NotApproved(f"there is no Node {node!r}")
    for item in wanted:
        for other in sorted(other for other, claimed in claims.items() if other != node and item in claimed):
            raise NotApproved(f"{item!r} belongs to the Node {other!r}")
        if item not in claims[node]:
            raise NotApproved(f"{item!r} is not among its Node's addresses")


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(re.fullmatch("[^.]*".join(map(re.escape, pattern.split("*"))), name) for pattern in patterns)


def _within(ip: Address, cidrs: Iterable[str]) -> bool:
    return any(ip in ipaddress.ip_network(cidr) for cidr in cidrs)


class Api:
    def __init__(self, config: Config) -> None:
        self._client = Client(Access(config.server, config.ca_file, config.cert_file, config.key_file), attempts=1)

    def items(self, path: str, query: Mapping[str, str] | None = None) -> list[Object]:
        return list(self._client.items(path, query))

    def approve(self, request: Object) -> bool:
        """Returns False if the request has changed since it was read, as when another control plane was first."""
        condition = {"type": "Approved", "status": "True", "reason": "BoatyardApproved"}
        path = f"{_REQUESTS}/{quote(request['metadata']['name'], safe='')}/approval"
        try:
            self._client.call("PUT", path, body={**request, "status": {"conditions": [condition]}})
        except Refused as error:
            if error.status not in (404, 409):
                raise
            return False
        return True


def review(api: Api, policy: Policy) -> list[str]:
    """Reviews the pending requests once. Returns a line about each one that stays pending."""
    listed = api.items(_REQUESTS, {"fieldSelector": f"spec.signerName={SIGNER}"})
    pending = [request for request in listed if not request.get("status", {}).get("conditions")]
    nodes = api.items("/api/v1/nodes") if pending else []
    lines = []
    for request in pending:
        title = f"{request['metadata']['name']!r} of {request['spec'].get('username')!r}"
        if reason := reason_to_refuse(request, nodes, policy):
            lines.append(f"left {title} pending: {reason}"[:1000])
        elif api.approve(request):
            print(f"approved {title}")
    return lines


def log_once(lines: list[str], record: Path) -> None:
    before = set(record.read_text(encoding="utf-8", errors="replace").splitlines()) if record.exists() else set()
    for line in lines:
        if line not in before:
            print(line)
    if set(lines) != before:
        record.write_text("\n".join(lines), encoding="utf-8")


def main(config_path: str, mode: str = "") -> None:
    if importlib.util.find_spec("cryptography") is None:
        if sys.executable == SYSTEM_PYTHON:
            sys.exit(f"{SYSTEM_PYTHON} lacks the cryptography package")
        # The distribution's package is for its own Python.
        os.execv(SYSTEM_PYTHON, [SYSTEM_PYTHON, "-I", *sys.argv])
    document = json.loads(Path(config_path).read_text(encoding="utf-8"))
    policy = Policy(**document.pop("policy"))
    config = Config(**document)
    try:
        api = Api(config)
        if mode != "--check":
            log_once(review(api, policy), Path(config.logged))
    except (Failure, OSError) as error:
        sys.exit(f"cannot review requests at {config.server} with {config.cert_file}: {error}")
