"""Reads and validates bundles of CA certificates, with the standard library alone."""

from __future__ import annotations

import base64
import hashlib
import re
import ssl
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..._base.errors import InvalidInput
from ..._base.pem import certificates_as_written

# kubeadm, this collection and Kubernetes' manual give the front-proxy CA one of these common names.
_FRONT_PROXY_NAMES = ("front-proxy-ca", "kubernetes-front-proxy-ca")


@dataclass(frozen=True)
class Authority:
    fingerprint: str
    name: str
    expiry: float
    pem: str

    def __str__(self) -> str:
        return f"{self.fingerprint} ({self.name})"


def fingerprint(written: str) -> str:
    """Accepts a fingerprint as openssl or a browser shows it, or as a digest with `sha256:`."""
    digits = re.sub(r"^sha-?256( fingerprint)?[:=]|[:\s]", "", written.strip().lower())
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise InvalidInput(f"{written!r} is not a SHA-256 fingerprint (64 hexadecimal digits)")
    return digits


def parse(text: str) -> list[Authority]:
    """Returns the CAs in the order given, without repeats. Text between certificates is dropped."""
    if "PRIVATE KEY-----" in text:
        raise InvalidInput("holds a private key; give only certificates")
    blocks = certificates_as_written(text)
    if text.count("-----BEGIN") != len(blocks) or text.count("-----END") != len(blocks):
        raise InvalidInput("has a PEM block that is cut short or is not a certificate")
    if not blocks:
        raise InvalidInput("holds no PEM certificate" if text.strip() else "is empty")
    return list(dict.fromkeys(_authority(number, block) for number, block in enumerate(blocks, 1)))


def readable(text: str | None) -> list[Authority]:
    """Returns the valid CAs and skips the rest. It is for bundles that are only compared, never trusted."""
    found = []
    for block in certificates_as_written(text):
        with suppress(InvalidInput):
            found.append(_authority(0, block))
    return found


def fingerprints(authorities: list[Authority]) -> list[str]:
    return [authority.fingerprint for authority in authorities]


def fingerprints_in(text: str | None) -> list[str]:
    return fingerprints(readable(text))


def trusted(text: str, excluded: Collection[str], front_proxy: Collection[str]) -> list[Authority]:
    kept = [authority for authority in parse(text) if authority.fingerprint not in excluded]
    if not kept:
        raise InvalidInput("has no CA left after the excluded ones")
    for authority in kept:
        if authority.fingerprint in front_proxy or authority.name in _FRONT_PROXY_NAMES:
            raise InvalidInput(
                f"holds the front-proxy CA {authority}, whose certificates must not pass for users; "
                "remove it or exclude its fingerprint"
            )
    if all(authority.expiry < time.time() for authority in kept):
        raise InvalidInput("holds only expired CAs")
    return kept


def _authority(number: int, block: str) -> Authority:
    store = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        der = base64.b64decode("".join(block.split("-----")[2].split()), validate=True)
        store.load_verify_locations(cadata=der)
    except (ValueError, ssl.SSLError):
        raise InvalidInput(f"has a damaged certificate (number {number})") from None
    described: list[Any] = store.get_ca_certs()
    if not described:
        raise InvalidInput(f"has a certificate that is not a CA's (number {number}); give the one that issued it")
    subject = dict(pair for part in described[0]["subject"] for pair in part)
    expiry = ssl.cert_time_to_seconds(described[0]["notAfter"])
    pem = ssl.DER_cert_to_PEM_cert(der)
    return Authority(hashlib.sha256(der).hexdigest(), subject.get("commonName", "no name"), expiry, pem)
