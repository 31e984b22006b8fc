"""Signs requests with the CA's key if this host has it, and otherwise through a cfssl server."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._base import libraries, pem
from .._base.errors import Failure
from .._host import files
from .._host.module_call import ModuleCall
from . import cfssl
from .model import DEFAULT_DAYS, Certificate, read_certificates
from .sources import read_servers


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module pki_sign."""
    params = call.params
    wanted = read_certificates(params["certificates"])
    return {"signed": sign_all(params["directory"], wanted, params["requests"], read_servers(params))}


def sign_all(
    folder: str, wanted: list[Certificate], requests: Mapping[str, str], servers: Mapping[str, cfssl.Server]
) -> dict[str, str]:
    libraries.require_cryptography()
    from . import x509

    by_name, signed = {certificate.name: certificate for certificate in wanted}, {}
    for name, request in requests.items():
        if name not in by_name:
            raise Failure(f"there is a request for {name}, which is not among the certificates")
        certificate = by_name[name]
        issuer = f"{folder}/{certificate.issuer}"
        bundle, key = files.read(f"{issuer}.crt"), x509.load_key(files.read(f"{issuer}.key"))
        authority = x509.load_certificate(bundle)
        if authority and key is None and certificate.issuer in servers:
            signed[name] = cfssl.sign(servers[certificate.issuer], certificate, request, pem.blocks(bundle)[0])
        elif authority and key and x509.public_pem(authority) == x509.public_pem(key):
            signed[name] = x509.sign(
                replace(certificate, days=certificate.days or DEFAULT_DAYS), request, authority, key
            )
        else:
            raise Failure(f"cannot sign {name}: {issuer}.crt and {issuer}.key are missing, damaged or no pair")
    return signed
