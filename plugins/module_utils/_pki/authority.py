"""The secrets that all control planes share. Each is made once and never replaced."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping

from .._base import wire
from .._base.errors import Failure
from .._host import files
from .._host.files import Changes, File
from . import library
from .model import (
    AUTHORITIES,
    ENCRYPTION_CONFIG,
    SERVICE_ACCOUNT_KEY,
    SERVICE_ACCOUNT_PUBLIC_KEY,
    SHARED_FILES,
    Certificate,
)


def read_shared(folder: str) -> dict[str, str]:
    found = {name: files.read(f"{folder}/{name}") for name in SHARED_FILES}
    return {name: content for name, content in found.items() if content is not None}


def ensure_shared(
    folder: str, given: Mapping[str, str], owners: Mapping[str, str], algorithm: str, days: int, changes: Changes
) -> dict[str, str]:
    """Completes the folder from `given`, or else with new secrets. Returns the CA certificates."""
    with changes.locking(folder):
        shared = read_shared(folder)
        for name, content in given.items():
            if name not in SHARED_FILES or shared.setdefault(name, content) != content:
                raise Failure(f"{folder}/{name} is not the cluster's; this host belongs to another, or was edited")
        lost = [name for name in SHARED_FILES if name not in shared]
        if lost and os.path.exists(f"{folder}/apiserver.crt"):
            raise Failure(f"{folder} has lost {', '.join(lost)}; restore from a backup, as new ones would not fit")
        for name in SHARED_FILES:
            if name not in shared and changes.check_mode:
                changes.note(f"make {folder}/{name}")
                continue
            if name not in shared:
                shared[name] = _make(name, shared, folder, algorithm, days)
            owner = owners.get(name, "")
            mode = 0o644 if name.endswith((".crt", ".pub")) else 0o640 if ":" in owner else 0o600
            changes.write(File(f"{folder}/{name}", shared[name], mode, owner))
    return {name: shared[f"{name}.crt"] for name in AUTHORITIES if f"{name}.crt" in shared}


def sign_all(folder: str, wanted: list[Certificate], requests: Mapping[str, str]) -> dict[str, str]:
    library.require()
    from . import x509

    by_name, signed = {certificate.name: certificate for certificate in wanted}, {}
    for name, request in requests.items():
        if name not in by_name:
            raise Failure(f"there is a request for {name}, which is not among the certificates")
        issuer = f"{folder}/{by_name[name].issuer}"
        authority, key = x509.load_certificate(files.read(f"{issuer}.crt")), x509.load_key(files.read(f"{issuer}.key"))
        if authority is None or key is None or x509.public_pem(authority) != x509.public_pem(key):
            raise Failure(f"cannot sign {name}: {issuer}.crt and {issuer}.key are missing, damaged or no pair")
        signed[name] = x509.sign(by_name[name], request, authority, key)
    return signed


def _make(name: str, shared: Mapping[str, str], folder: str, algorithm: str, days: int) -> str:
    if name == ENCRYPTION_CONFIG:
        return _encryption_config()
    library.require()
    from . import x509

    stem = name.rpartition(".")[0]
    if name.endswith(".key"):
        public = SERVICE_ACCOUNT_PUBLIC_KEY if name == SERVICE_ACCOUNT_KEY else f"{stem}.crt"
        if public in shared:
            raise Failure(f"{folder}/{name} is missing, though {public} exists; restore it, a new one would not fit")
        # Outside verifiers of service-account tokens, such as cloud IAM, may know only RS256.
        return x509.new_key("rsa-2048" if name == SERVICE_ACCOUNT_KEY else algorithm)
    key = x509.load_key(shared[f"{stem}.key"])
    if key is None:
        raise Failure(f"{folder}/{stem}.key is damaged; restore it")
    return x509.new_authority(AUTHORITIES[stem], key, days) if stem in AUTHORITIES else x509.public_pem(key)


def _encryption_config() -> str:
    # secretbox authenticates, unlike aescbc, and needs no rotation by count of writes, unlike aesgcm.
    secretbox = {"keys": [{"name": "key1", "secret": base64.b64encode(os.urandom(32)).decode()}]}
    resources = [{"resources": ["secrets"], "providers": [{"secretbox": secretbox}, {"identity": {}}]}]
    return wire.document(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}
    )
