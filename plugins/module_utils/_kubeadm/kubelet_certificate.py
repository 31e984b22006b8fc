"""Renews a kubelet's expired client certificate. Only certificates leave the node, never its key."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial

from cryptography.x509 import Certificate
from cryptography.x509.oid import NameOID

from .._base.errors import Failure, Problems
from .._host import files, systemd
from .._host.files import Changes
from .._host.systemd import KUBELET
from .._pki import locations, x509
from .._pki.locations import CertificateLocation, Folders
from .._pki.model import CLUSTER_CA
from . import processes
from .issuer import Issuer

# The name tells our file from those that the kubelet wrote itself, which need no restart.
_RENEWED_FILE = "kubelet-client-revived.pem"


def expired(folders: Folders) -> dict[str, str]:
    loaded = ((place, x509.load_certificate(place.pem)) for place in _clients(folders))
    return {place.path: place.pem for place, found in loaded if found and x509.has_expired(found)}


def sign(directory: str, certificates: Mapping[str, str]) -> dict[str, str]:
    """Signs only certificates that this CA once issued to a node, so that a worker cannot choose its identity."""
    issuer, signed = Issuer(directory, CLUSTER_CA), {}
    for path, pem in certificates.items():
        old = x509.load_certificate(pem)
        if old is None or not issuer.has_signed(old) or not _is_node_certificate(old):
            raise Failure(f"{path} is not a certificate that {issuer.stem}.crt gave to a node; join the node again")
        signed[path] = issuer.reissue(old, None)
    return signed


def install(folders: Folders, signed: Mapping[str, str], changes: Changes, problems: Problems) -> dict[str, str]:
    """Installs the signed certificates and restarts the kubelet. Returns why each file was renewed, by path."""
    reasons, due = {}, expired(folders)
    for place in (place for place in _clients(folders) if place.path in due):
        old, new = x509.load_certificate(place.pem), x509.load_certificate(signed.get(place.path, ""))
        if old is None or new is None or x509.public_pem(old) != x509.public_pem(new):
            problems.add(f"{place.path} has expired, and no control plane that was reached signed it again")
            continue
        reasons[place.path] = "it has expired"
        changes.paths.append(place.path)
        changes.act(f"renew {place.path}: it has expired", partial(_write, place, signed[place.path]))
    if reasons or _runs_on_older_files(folders):
        changes.act(f"restart {KUBELET}", partial(systemd.control, "restart", KUBELET))
    return reasons


def _clients(folders: Folders) -> list[CertificateLocation]:
    embedded = locations.clients_in(f"{folders.kubeconfig_directory}/kubelet.conf")
    current = locations.in_file(f"{folders.kubelet_directory}/{locations.KUBELET_CLIENT}")[0]
    return embedded[:1] + ([current] if current.pem else [])


def _is_node_certificate(certificate: Certificate) -> bool:
    groups, names = (
        [str(attribute.value) for attribute in certificate.subject.get_attributes_for_oid(oid)]
        for oid in (NameOID.ORGANIZATION_NAME, NameOID.COMMON_NAME)
    )
    named = len(names) == 1 and names[0].startswith("system:node:")
    return named and groups == ["system:nodes"] and not x509.is_authority(certificate)


def _write(place: CertificateLocation, pem: str) -> None:
    text = locations.with_replaced(files.read(place.path) or "", place, pem)
    if place.field:
        locations.rewrite(place.path, text)
        return
    renewed = f"{os.path.dirname(place.path)}/{_RENEWED_FILE}"
    locations.rewrite(place.path, text, to=renewed)
    Changes(check_mode=False).link(place.path, renewed)


def _runs_on_older_files(folders: Folders) -> bool:
    ours = [p.path for p in _clients(folders) if p.field or os.path.realpath(p.path).endswith(f"/{_RENEWED_FILE}")]
    process = processes.of_unit(KUBELET) if ours else None
    return process is not None and process.is_older_than(ours)
