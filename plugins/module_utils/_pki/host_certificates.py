"""Requests and installs a host's own certificates. Their keys are made on the host and never leave it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .._base import libraries, values
from .._base.errors import Failure
from .._host import files
from .._host.files import Changes, File
from .._host.module_call import ModuleCall
from .model import Certificate, read_certificates


def run_request(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module pki_request."""
    params, changes = call.params, call.changes
    requests, reasons = request(
        params["directory"], read_certificates(params["certificates"]), params["authorities"], changes, params["renew"]
    )
    return changes.result(requests=requests, reasons=reasons)


def run_install(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module pki_install."""
    params, changes = call.params, call.changes
    install(params["directory"], read_certificates(params["certificates"]), params["signed"], changes)
    return changes.result()


def request(
    folder: str, wanted: list[Certificate], authorities: Mapping[str, str], changes: Changes, renew: bool = False
) -> tuple[dict[str, str], dict[str, str]]:
    """Installs the issuers' certificates. Returns a request and a reason for each certificate that is due."""
    requests, reasons = {}, {}
    with changes.locking(folder):
        for issuer in sorted({certificate.issuer for certificate in wanted} & authorities.keys()):
            path, pem = f"{folder}/{issuer}.crt", values.pem(authorities[issuer])
            if files.read(path) != authorities[issuer]:
                changes.write(File(path, pem))
        for certificate in wanted:
            stem = f"{folder}/{certificate.name}"
            reason = _reason(stem, certificate, authorities.get(certificate.issuer), changes.check_mode)
            if renew and not reason:
                reason = "renewal was asked for"
            if not reason:
                changes.write(_key_file(stem, files.read(f"{stem}.key") or "", certificate))
                continue
            reasons[certificate.name] = reason
            changes.note(f"issue {stem}.crt: {reason}")
            if changes.check_mode:
                changes.paths.append(f"{stem}.crt")
            else:
                requests[certificate.name] = _new_request(stem, certificate)
    return requests, reasons


def install(folder: str, wanted: list[Certificate], signed: Mapping[str, str], changes: Changes) -> None:
    libraries.require_cryptography()
    from . import x509

    with changes.locking(folder):
        for certificate in wanted:
            if certificate.name not in signed:
                continue
            stem, pem = f"{folder}/{certificate.name}", values.pem(signed[certificate.name])
            key_pem = files.read(f"{stem}.key.next") or files.read(f"{stem}.key") or ""
            key, issued = x509.load_key(key_pem), x509.load_certificate(pem)
            if key is None or issued is None or x509.public_pem(key) != x509.public_pem(issued):
                raise Failure(f"the certificate given for {stem}.crt is not for this host's key; request it again")
            changes.write(_key_file(stem, key_pem, certificate))
            changes.write(File(f"{stem}.crt", pem))
            if not changes.check_mode and os.path.exists(f"{stem}.key.next"):
                os.unlink(f"{stem}.key.next")


def _reason(stem: str, certificate: Certificate, authority_pem: str | None, check_mode: bool) -> str:
    pem = files.read(f"{stem}.crt")
    if check_mode and (pem is None or authority_pem is None):
        return "it does not exist" if pem is None else "its issuer changed"
    libraries.require_cryptography()
    from . import x509

    authority = x509.load_certificate(authority_pem and values.pem(authority_pem))
    if authority is None:
        raise Failure(
            f"the certificate of {certificate.issuer}, which issues {certificate.name}, is missing or damaged"
        )
    return x509.reason_to_reissue(certificate, pem, x509.load_key(files.read(f"{stem}.key")), authority)


def _new_request(stem: str, certificate: Certificate) -> str:
    """Reuses a key of the right type, so that the pair on disk always matches. A new key waits in NAME.key.next."""
    from . import x509

    for path in (f"{stem}.key.next", f"{stem}.key"):
        key = x509.load_key(files.read(path))
        if key and x509.algorithm_of(key) == certificate.algorithm:
            return x509.new_request(certificate, key)
        if os.path.exists(f"{stem}.key.next"):
            os.unlink(f"{stem}.key.next")
    files.store(File(f"{stem}.key.next", x509.new_key(certificate.algorithm), 0o600))
    return _new_request(stem, certificate)


def _key_file(stem: str, pem: str, certificate: Certificate) -> File:
    return File(f"{stem}.key", pem, 0o600, certificate.owner)
