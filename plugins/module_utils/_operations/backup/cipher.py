"""Encrypts a stream of any length in constant memory. Its format (docs/reference/formats.md) must stay readable.

Each chunk is encrypted with AES-256-GCM. Its nonce holds its position and whether it is the last chunk, so no chunk
can be changed, moved, dropped or added unnoticed.
"""

from __future__ import annotations

import base64
import io
import itertools
import os
from collections.abc import Iterator
from typing import IO

from ..._base import libraries
from ..._base.errors import Failure

CHUNK_SIZE = 2**16
SALT_SIZE, TAG_SIZE, KEY_SIZE = 32, 16, 32


class DecryptionError(Failure):
    """The key is wrong, or the encrypted bytes are damaged."""


def derive(key: bytes, purpose: str, salt: bytes = b"") -> bytes:
    libraries.require_cryptography()
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    return HKDF(SHA256(), KEY_SIZE, salt or None, f"boatyard.kube backup {purpose}".encode()).derive(key)


def encrypt(key: bytes, plain: IO[bytes]) -> Iterator[bytes]:
    salt = os.urandom(SALT_SIZE)
    own_key = derive(key, "stream", salt)
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    cipher = AESGCM(own_key)
    yield salt
    for position in itertools.count():
        chunk = plain.read(CHUNK_SIZE)
        last = len(chunk) < CHUNK_SIZE
        yield cipher.encrypt(_nonce(position, last), chunk, None)
        if last:
            return


def decrypt(key: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    """Yields the decrypted chunks. They are complete only if the iteration ends without an error."""
    own_key = derive(key, "stream", stream.read(SALT_SIZE))
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    cipher = AESGCM(own_key)
    for position in itertools.count():
        chunk = stream.read(CHUNK_SIZE + TAG_SIZE)
        last = len(chunk) < CHUNK_SIZE + TAG_SIZE
        try:
            yield cipher.decrypt(_nonce(position, last), chunk, None)
        except InvalidTag:
            raise DecryptionError(f"it fails its authentication after {position * CHUNK_SIZE} bytes") from None
        if last:
            return


def encrypt_text(key: bytes, text: str) -> str:
    return base64.b64encode(b"".join(encrypt(key, io.BytesIO(text.encode())))).decode()


def decrypt_text(key: bytes, text: str) -> str:
    return b"".join(decrypt(key, io.BytesIO(base64.b64decode(text)))).decode()


def _nonce(position: int, last: bool) -> bytes:
    return position.to_bytes(11, "big") + bytes([last])
