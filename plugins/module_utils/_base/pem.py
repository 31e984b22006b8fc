"""Bundles of PEM blocks, with the standard library alone."""

from __future__ import annotations

import base64
import binascii
import hashlib
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ssl

_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----([A-Za-z0-9+/=\s]+)-----END \1-----")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*(?:-----END CERTIFICATE-----\r?\n?)?")
# This is ssl.VERIFY_X509_PARTIAL_CHAIN, which Python 3.9 lacks.
_PARTIAL_CHAIN = 0x80000


def tidied(text: str) -> str:
    """Removes the byte-order marks, carriage returns and indentation that editors add, and restores line breaks."""
    unfolded = _BLOCK.sub(lambda found: "\n" + written(found[1], found[2]), text.replace("\ufeff", ""))
    return "".join(f"{line}\n" for line in map(str.strip, unfolded.splitlines()) if line)


def blocks(text: str | None) -> list[str]:
    """Returns each distinct block in a normalized form."""
    return list(dict.fromkeys(written(kind, body) for kind, body in _found(text)))


def certificates(text: str | None) -> str:
    return "".join(block for block in blocks(text) if block.startswith("-----BEGIN CERTIFICATE-----"))


def certificates_as_written(text: str | None) -> list[str]:
    """Returns the certificates unchanged, including damaged and truncated ones, so that they can be reported."""
    return _CERTIFICATE.findall(text or "")


def joined(*bundles: str | None) -> str:
    return "".join(blocks("".join(bundle or "" for bundle in bundles)))


def fingerprints(text: str | None) -> list[str]:
    """Returns the SHA-256 of each block's content."""
    return [hashlib.sha256(_decoded(body)).hexdigest() for _, body in _found(text)]


def without(text: str, unwanted: list[str]) -> str:
    return "".join(block for block in blocks(text) if fingerprints(block)[0] not in unwanted)


def trust_intermediates(context: ssl.SSLContext) -> None:
    """Makes the context trust an intermediate CA without its issuer, as Go does."""
    context.verify_flags |= _PARTIAL_CHAIN


def _found(text: str | None) -> list[tuple[str, str]]:
    return _BLOCK.findall(text or "")


def written(kind: str, body: str) -> str:
    return "\n".join([f"-----BEGIN {kind}-----", *body.split(), f"-----END {kind}-----", ""])


def _decoded(body: str) -> bytes:
    try:
        return base64.b64decode(body)
    except binascii.Error:
        return body.encode()
