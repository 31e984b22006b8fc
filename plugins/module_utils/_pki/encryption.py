"""Reads the API server's EncryptionConfiguration."""

from __future__ import annotations

import base64
import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import InvalidInput

IDENTITY, KMS = "identity", "kms"
_KEY_SIZES = {"secretbox": (32,), "aescbc": (16, 24, 32), "aesgcm": (16, 24, 32)}
_COVERING_SECRETS = {"secrets", "*.", "*.*"}


@dataclass(frozen=True)
class Key:
    provider: str
    name: str = ""
    # The providers identity and kms have no secret.
    secret: bytes = field(default=b"", repr=False)
    for_secrets: bool = True


def keys_in(config: Any) -> list[Key]:
    """Returns the keys in the order of the file. The error quotes nothing from it, as it holds secrets."""
    try:
        keys = [
            key
            for entry in config["resources"]
            for provider in entry["providers"]
            for key in _keys_of(provider, not _COVERING_SECRETS.isdisjoint(entry["resources"]))
        ]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InvalidInput("it is not an EncryptionConfiguration with keys of the right size") from None
    # If no entry covers Secrets, the API server stores them unencrypted.
    return keys if any(key.for_secrets for key in keys) else [*keys, Key(IDENTITY)]


def fingerprints(text: str | None) -> list[str]:
    """Returns a hash of each key in encryption.json, or an empty list if the file is damaged."""
    try:
        keys = keys_in(json.loads(text or ""))
    except (ValueError, InvalidInput):
        return []
    return [hashlib.sha256(f"{key.provider}:{key.name}:".encode() + key.secret).hexdigest() for key in keys]


def _keys_of(provider: Any, for_secrets: bool) -> list[Key]:
    ((kind, settings),) = provider.items()
    if kind in (IDENTITY, KMS):
        return [Key(kind, settings["name"] if kind == KMS else "", for_secrets=for_secrets)]
    keys = [
        Key(kind, key["name"], base64.b64decode("".join(key["secret"].splitlines()), validate=True), for_secrets)
        for key in settings["keys"]
    ]
    if any(len(key.secret) not in _KEY_SIZES[kind] for key in keys):
        raise ValueError(kind)
    return keys
