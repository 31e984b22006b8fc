"""Compresses text reproducibly: the same text always gives the same bytes."""

from __future__ import annotations

import base64
import zlib

from .machine import MACHINE_NAME

# Shorter files stay uncompressed, so that settings remain readable. The script is longer than this.
_PACKED_FROM = 2500
_GZIP = 16 + zlib.MAX_WBITS


def gzipped(text: str) -> bytes:
    compressor = zlib.compressobj(9, zlib.DEFLATED, _GZIP, 9)
    return compressor.compress(text.encode()) + compressor.flush()


def packed(text: str) -> str:
    """Returns the text gzipped and in base64, or "" if it is short or machine-controller must replace a name in it."""
    return "" if len(text) < _PACKED_FROM or MACHINE_NAME in text else base64.b64encode(gzipped(text)).decode()
