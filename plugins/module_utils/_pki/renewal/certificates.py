"""Finds a host's certificates that are due, and installs their successors. A renewal changes only the dates."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from datetime import timedelta

from cryptography.x509 import Certificate as Parsed

from ..._base import paths
from ..._base.errors import Failure
from ..._host import files
from ..._host.files import Changes
from .. import locations, x509
from ..model import Certificate


@dataclass(frozen=True)
class Due:
    wanted: Certificate
    pem: str
    present: Parsed
    authority: Parsed

    @property
    def path(self) -> str:
        return paths.certificate(self.wanted.name)

    @property
    def time_left(self) -> timedelta:
        return x509.validity(self.present)[1] - x509.now()

    def request(self) -> str:
        key_path = paths.key(self.wanted.name)
        key = x509.load_key(files.read(key_path))
        if key is None or x509.public_pem(key) != x509.public_pem(self.present):
            raise Failure(f"{key_path} is missing, damaged or another's; run boatyard.kube.certificates")
        return x509.new_request(self.wanted, key)


def share_left(node_name: str) -> float:
    """Returns how much of its life a certificate has left when it is due: from 50 to 60%.

    It differs between hosts, so that they do not restart together. Playbooks renew at a third, and so find nothing due.
    """
    return 0.5 + hashlib.sha256(node_name.encode()).digest()[0] / 2560


def is_due(present: Parsed, authority: Parsed, share: float) -> bool:
    start, end = x509.validity(present)
    # A certificate that is not valid yet was made while the clock was wrong.
    if start > x509.now():
        return True
    return end != x509.validity(authority)[1] and end - x509.now() <= (end - start - x509.BACKDATE) * share


def find_due(name: str, issuer: str, share: float) -> Due | None:
    pem = files.read(paths.certificate(name)) or ""
    present, authority = x509.load_certificate(pem), x509.load_certificate(files.read(paths.certificate(issuer)))
    if present is None or authority is None:
        raise Failure("it or its CA's certificate is missing or damaged; run boatyard.kube.certificates")
    if not is_due(present, authority, share):
        return None
    if not x509.is_signed_by(present, authority):
        raise Failure(f"{paths.certificate(issuer)} did not sign it; run boatyard.kube.certificates")
    start, end = x509.validity(authority)
    if not start <= x509.now() < end:
        raise Failure(f"its CA is valid only from {start:%Y-%m-%d} to {end:%Y-%m-%d}; is the clock right?")
    return Due(x509.described(present, name, issuer), pem, present, authority)


def why_unfit(due: Due, pem: str) -> str:
    """Returns why the certificate in `pem` must not take the place of the one that is due, or an empty string."""
    renewed = x509.load_certificate(pem)
    if renewed is None or x509.public_pem(renewed) != x509.public_pem(due.present):
        return "it is not for this host's key"
    start, end = x509.validity(renewed)
    if not start <= x509.now() < end:
        return "it is not valid now, so its signer's clock or this host's is wrong"
    return x509.mismatch(due.wanted, renewed, due.authority)


def install(due: Due, pem: str) -> bool:
    """Returns False if a playbook has got to the certificate first."""
    with Changes(check_mode=False).locking(paths.PKI):
        if files.read(due.path) != due.pem or os.path.exists(f"{paths.key(due.wanted.name)}.next"):
            return False
        # The certificate's own file comes last, so that a round which is killed before it is made again.
        for path in locations.kubeconfigs(paths.KUBERNETES):
            for place in locations.clients_in(path):
                embedded = x509.load_certificate(place.pem)
                if embedded and x509.public_pem(embedded) == x509.public_pem(due.present):
                    locations.rewrite(path, locations.with_replaced(files.read(path) or "", place, pem))
        locations.rewrite(due.path, pem)
    return True
