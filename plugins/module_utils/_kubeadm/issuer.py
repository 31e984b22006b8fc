"""A CA in kubeadm's folder. It reissues a certificate with new dates and itself as issuer, and keeps the rest."""

from __future__ import annotations

import os
from datetime import timedelta

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509 import AuthorityKeyIdentifier, Certificate, CertificateBuilder, random_serial_number

from .._base.errors import Failure
from .._host import files
from .._pki import locations, x509

_SLACK = timedelta(hours=1)


class Issuer:
    def __init__(self, directory: str, name: str) -> None:
        self.stem = f"{directory}/{name}"
        loaded = (x509.load_certificate(place.pem) for place in locations.in_file(f"{self.stem}.crt"))
        self.trusted = [certificate for certificate in loaded if certificate]

    def has_signed(self, certificate: Certificate) -> bool:
        return any(x509.is_signed_by(certificate, authority) for authority in self.trusted)

    def reason_to_renew(self, old: Certificate, days: int | None) -> str:
        """Returns an empty string while the certificate is not due."""
        start, end = x509.validity(old)
        # No certificate outlives its CA, so renewing one that ends with the CA would gain nothing.
        capped = any(end == x509.validity(authority)[1] for authority in self.trusted)
        excess = end - start - x509.BACKDATE - timedelta(days=days) if days else timedelta()
        checks = {
            "it has expired": not x509.has_expired(old),
            "its issuer changed": not self.trusted or self.has_signed(old),
            "its lifetime changed": excess <= _SLACK and (capped or excess >= -_SLACK),
            "it is not valid yet": start <= x509.now(),
            "less than a third of its life is left": capped or not x509.is_in_last_third(old),
        }
        return x509.first_unmet(checks)

    def reissue(self, old: Certificate, days: int | None) -> str:
        authority, key = self._signing_pair()
        start, end = x509.validity(old)
        life = timedelta(days=days) if days else max(end - start - x509.BACKDATE, _SLACK)
        now, public_key = x509.now(), old.public_key()
        builder = CertificateBuilder(
            issuer_name=authority.subject,
            subject_name=old.subject,
            public_key=public_key,
            serial_number=random_serial_number(),
            not_valid_before=(now - x509.BACKDATE).replace(tzinfo=None),
            not_valid_after=min(now + life, x509.validity(authority)[1]).replace(tzinfo=None),
        )
        for extension in old.extensions:
            if not isinstance(extension.value, AuthorityKeyIdentifier):
                builder = builder.add_extension(extension.value, extension.critical)
        builder = builder.add_extension(x509.authority_identifier(authority, key), critical=False)
        return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()

    def _signing_pair(self) -> tuple[Certificate, x509.Key]:
        if self.trusted and not os.path.exists(f"{self.stem}.key"):
            raise Failure(
                f"{self.stem}.key is not on this host, so the CA is external; "
                "have it sign what `kubeadm certs generate-csr` makes, or put its key here for one run"
            )
        key = x509.load_key(files.read(f"{self.stem}.key"))
        fitting = [found for found in self.trusted if key and x509.public_pem(found) == x509.public_pem(key)]
        if key is None or not fitting:
            raise Failure(f"{self.stem}.crt and {self.stem}.key are missing, damaged or no pair; restore them")
        authority = max(fitting, key=lambda found: x509.validity(found)[1])
        if x509.has_expired(authority):
            raise Failure(f"the CA {self.stem}.crt expired on {x509.validity(authority)[1]:%Y-%m-%d}")
        return authority, key
