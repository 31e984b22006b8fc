"""The CAs of a cfssl server, and the certificate that it serves with."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from .._base import libraries
from .._base.errors import Failure
from .._host import files
from .._host.files import Changes, File
from .model import Certificate


@dataclass(frozen=True)
class ServerKeys:
    folder: str
    # The common name of each CA that the server signs with, by the stem of its files.
    authorities: dict[str, str]
    # The TLS certificate. A separate CA issues it, whose key the server cannot read.
    # Its owner and algorithm also apply to the CAs' keys.
    serving: Certificate
    ca_days: int
    package_manager: str = ""
    proxy_environment: dict[str, str] = field(default_factory=dict)


def ensure(keys: ServerKeys, changes: Changes) -> str:
    """Returns the CA that clients verify the server with. In check mode it is empty if it does not exist yet."""
    serving = keys.serving
    with changes.locking(keys.folder):
        _refuse_losses(keys)
        for name, common_name in keys.authorities.items():
            _ensure_authority(keys, name, common_name, serving.owner, changes)
        pem, key_pem = _ensure_authority(keys, serving.issuer, "cfssl-tls-ca", "", changes)
        _ensure_serving(keys, pem, key_pem, changes)
    return pem


def _refuse_losses(keys: ServerKeys) -> None:
    """Fails if a CA's file was lost.

    Keys are written before their certificates, and the TLS pair last, so an interrupted run does not look like a loss.
    """
    finished = os.path.exists(f"{keys.folder}/{keys.serving.name}.crt")
    for name in (*keys.authorities, keys.serving.issuer):
        stem = f"{keys.folder}/{name}"
        missing = [path for path in (f"{stem}.key", f"{stem}.crt") if not os.path.exists(path)]
        if missing and (finished or os.path.exists(f"{stem}.crt")):
            raise Failure(f"{' and '.join(missing)} is lost; restore it from a backup, as a new CA would not fit")


def _ensure_authority(keys: ServerKeys, name: str, common_name: str, owner: str, changes: Changes) -> tuple[str, str]:
    stem = f"{keys.folder}/{name}"
    pem, key_pem = files.read(f"{stem}.crt"), files.read(f"{stem}.key")
    if pem is None and changes.check_mode:
        _note_would_issue(f"{stem}.crt", "it does not exist", changes)
        return "", ""
    libraries.require_cryptography()
    from . import x509

    key_pem = x509.new_key(keys.serving.algorithm) if key_pem is None else key_pem
    key, found = x509.load_key(key_pem), x509.load_certificate(pem)
    if key is None or (pem is not None and (found is None or x509.public_pem(found) != x509.public_pem(key))):
        raise Failure(f"{stem}.crt and {stem}.key are damaged or no pair; restore them from a backup")
    if found is not None and name == keys.serving.issuer:
        start, end = x509.validity(found)
        # The TLS CA is renewed with the same key and name, so that clients' old copies work until they expire.
        pem = pem if end - x509.now() > (end - start) / 3 else None
    pem = pem or x509.new_authority(common_name, key, keys.ca_days)
    changes.write(File(f"{stem}.key", key_pem, 0o640 if owner else 0o600, owner))
    changes.write(File(f"{stem}.crt", pem))
    return pem, key_pem


def _ensure_serving(keys: ServerKeys, authority_pem: str, authority_key_pem: str, changes: Changes) -> None:
    wanted, stem = keys.serving, f"{keys.folder}/{keys.serving.name}"
    if not authority_pem:
        _note_would_issue(f"{stem}.crt", "it does not exist", changes)
        return
    from . import x509

    authority, authority_key = x509.load_certificate(authority_pem), x509.load_key(authority_key_pem)
    pem, key_pem = files.read(f"{stem}.crt"), files.read(f"{stem}.key") or ""
    if authority is None or authority_key is None:
        raise AssertionError("the CA was loaded once already")
    reason = x509.reason_to_reissue(wanted, pem, x509.load_key(key_pem), authority)
    if reason and changes.check_mode:
        _note_would_issue(f"{stem}.crt", reason, changes)
        return
    if reason:
        changes.note(f"issue {stem}.crt: {reason}")
        key_pem = x509.new_key(wanted.algorithm)
        key = x509.load_key(key_pem)
        if key is None:
            raise AssertionError("a new key can be loaded")
        pem = x509.sign(wanted, x509.new_request(wanted, key), authority, authority_key)
    changes.write(File(f"{stem}.key", key_pem, 0o640, wanted.owner))
    changes.write(File(f"{stem}.crt", pem or ""))


def _note_would_issue(path: str, reason: str, changes: Changes) -> None:
    changes.note(f"issue {path}: {reason}")
    changes.paths.append(path)
