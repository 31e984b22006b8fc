"""Compresses the same text to the same bytes."""

from __future__ import annotations

import base64
import zlib

from .machine import MACHINE_NAME

# Settings stay readable. Above this is the script.
_PACKED_FROM = 2500
_GZIP = 16 + zlib.MAX_WBITS


def gzipped(text: str) -> bytes:
    compressor = zlib.compressobj(9, zlib.DEFLATED, _GZIP, 9)
    return compressor.compress(text.encode()) + compressor.flush()


def packed(text: str) -> str:
    """Gzipped and in base64. Empty if it is short, or has the name that machine-controller must find and replace."""
    return "" if len(text) < _PACKED_FROM or MACHINE_NAME in text else base64.b64encode(gzipped(text)).decode()
