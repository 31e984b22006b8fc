"""Reads the start of each Secret and other encrypted value in a snapshot, which is enough to test a key."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..._etcd import database
from ..._pki.encryption import IDENTITY, KMS, Key
from . import xsalsa20

_SECRETS = "/registry/secrets/"
# Captures the provider, the key's name, and enough bytes for a nonce, a tag and the first block.
_ENCRYPTED = re.compile(rb"k8s:enc:(\w+):v\d:([^:]*):(.{0,48})", re.S)
_READ_SIZE = 400
# A decrypted object starts with one of these, in protobuf, JSON or CBOR.
_OBJECT_STARTS = (b"k8s\0", b'{"', b"\xd9\xd9\xf7")


@dataclass(frozen=True)
class Ciphertext:
    etcd_key: str
    provider: str
    key_name: str = ""
    # The first encrypted bytes, in hexadecimal. It is empty for a Secret that is not encrypted.
    start: str = ""


def of_snapshot(path: str) -> list[Ciphertext]:
    found = []
    for etcd_key, value in sorted(database.current_values(path, _READ_SIZE, _needs_key).items()):
        if parts := _ENCRYPTED.match(value):
            found.append(Ciphertext(etcd_key, parts[1].decode(), parts[2].decode(errors="replace"), parts[3].hex()))
        else:
            found.append(Ciphertext(etcd_key, IDENTITY))
    return found


def _needs_key(etcd_key: str, value: bytes) -> bool:
    """A Secret that is stored in plain counts too, since only the provider identity reads it."""
    return etcd_key.startswith(_SECRETS) or bool(_ENCRYPTED.match(value))


def is_readable(value: Ciphertext, keys: Sequence[Key]) -> bool:
    """Returns whether a key decrypts the value. A KMS cannot be called from here, so only its name is compared."""
    named = (key for key in keys if (key.provider, key.name) == (value.provider, value.key_name))
    return any(
        key.provider in (IDENTITY, KMS) or _decrypt(key, bytes.fromhex(value.start)).startswith(_OBJECT_STARTS)
        for key in named
        if key.for_secrets or not value.etcd_key.startswith(_SECRETS)
    )


def _decrypt(key: Key, start: bytes) -> bytes:
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    if len(start) < 32:
        return b""
    if key.provider == "secretbox":
        # The first 32 bytes of the key stream are spent on the tag, which follows the nonce.
        stream = xsalsa20.first_block(key.secret, start[:24])[32:]
        return bytes(byte ^ mask for byte, mask in zip(start[40:], stream))
    if key.provider == "aescbc":
        return Cipher(algorithms.AES(key.secret), modes.CBC(start[:16])).decryptor().update(start[16:32])
    return Cipher(algorithms.AES(key.secret), modes.GCM(start[:12])).decryptor().update(start[12:])
