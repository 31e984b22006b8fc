"""Reads certificates that any tool may have made, and that may be damaged."""

from __future__ import annotations

from cryptography.hazmat.primitives import hashes
from cryptography.x509 import BasicConstraints, Certificate, SubjectAlternativeName

from . import x509


def load(pem: str) -> Certificate | None:
    """Returns None for a damaged certificate. It reads the names and extensions, which the library parses lazily."""
    try:
        found = x509.load_certificate(pem)
        if found is not None:
            _ = found.subject, found.issuer, found.extensions
    except x509.UNREADABLE:
        return None
    return found


def sans(certificate: Certificate) -> list[str]:
    lists = (item.value for item in certificate.extensions if isinstance(item.value, SubjectAlternativeName))
    return [str(name.value) for names in lists for name in names]


def is_authority(certificate: Certificate) -> bool:
    return any(isinstance(item.value, BasicConstraints) and item.value.ca for item in certificate.extensions)


def fingerprint(certificate: Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex()


def has_expired(certificate: Certificate) -> bool:
    return x509.validity(certificate)[1] <= x509.now()


def is_in_last_third(certificate: Certificate) -> bool:
    start, end = x509.validity(certificate)
    return end - x509.now() <= (end - start - x509.BACKDATE) / 3
