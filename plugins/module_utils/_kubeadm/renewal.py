"""Renews the certificates that kubeadm made on a control plane. Keys are kept, so a pair on disk always matches."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import partial

from .._base.errors import Failure, Problems
from .._host import files
from .._host.files import Changes
from .._pki import locations, x509
from .._pki.locations import CertificateLocation, Folders
from .._pki.model import CLUSTER_CA, ETCD_CA, FRONT_PROXY_CA
from .issuer import Issuer

_LEAVES = {
    "apiserver": CLUSTER_CA,
    "apiserver-kubelet-client": CLUSTER_CA,
    "apiserver-etcd-client": ETCD_CA,
    "front-proxy-client": FRONT_PROXY_CA,
    "etcd/server": ETCD_CA,
    "etcd/peer": ETCD_CA,
    "etcd/healthcheck-client": ETCD_CA,
}
_KUBECONFIGS = ("admin", "super-admin", "controller-manager", "scheduler")


def renew(folders: Folders, everything: bool, days: int | None, changes: Changes, problems: Problems) -> dict[str, str]:
    """Returns why each file was renewed. One that cannot be renewed is added to `problems`, and the rest go on."""
    reasons, refused = {}, defaultdict(list)
    for place, name in _leaves(folders):
        issuer, old = Issuer(folders.directory, name), x509.load_certificate(place.pem)
        if old is None:
            problems.add(
                f"{place.path} is damaged, so its names are lost; restore it, or move it and its key away and run "
                f"`kubeadm init phase {'kubeconfig' if place.field else 'certs'} all` with the cluster's configuration"
            )
        elif reason := issuer.reason_to_renew(old, days) or ("renewal was asked for" if everything else ""):
            try:
                pem = issuer.reissue(old, days)
            except Failure as failure:
                refused[str(failure)].append(place.path)
                continue
            reasons[place.path] = reason
            _replace(place, pem, reason, changes, "" if issuer.has_signed(old) else f"{issuer.stem}.crt")
    for cause, paths in refused.items():
        problems.add(f"cannot renew {', '.join(paths)}: {cause}")
    return reasons


def update_admin_copy(folders: Folders, copy: str, changes: Changes) -> None:
    """Gives admin.conf's certificate to a copy of that kubeconfig.

    The copy is recognised by its key, so it is found after a killed run too, and with contexts added to it.
    """
    admin = next(iter(locations.clients_in(f"{folders.kubeconfig_directory}/admin.conf")), None)
    current = x509.load_certificate(admin.pem) if admin else None
    if admin is None or current is None:
        return
    for place in locations.clients_in(copy):
        held = x509.load_certificate(place.pem)
        if held is None or (held.subject, x509.public_pem(held)) != (current.subject, x509.public_pem(current)):
            continue
        if held != current or (changes.check_mode and admin.path in changes.paths):
            _replace(place, admin.pem, "it is a copy of admin.conf", changes)


def _leaves(folders: Folders) -> list[tuple[CertificateLocation, str]]:
    paths = {f"{folders.directory}/{name}.crt": issuer for name, issuer in _LEAVES.items()}
    configs = (f"{folders.kubeconfig_directory}/{name}.conf" for name in _KUBECONFIGS)
    return [
        *((locations.in_file(path)[0], issuer) for path, issuer in paths.items() if os.path.exists(path)),
        # kubeadm writes only one user, and any further one may belong to another cluster.
        *((place, CLUSTER_CA) for path in configs for place in locations.clients_in(path)[:1]),
    ]


def _replace(place: CertificateLocation, pem: str, reason: str, changes: Changes, new_authority: str = "") -> None:
    text = locations.with_replaced(files.read(place.path) or "", place, pem)
    if new_authority and place.field:
        trusted = [found for found in locations.in_kubeconfig(place.path) if found.field == locations.AUTHORITY]
        wanted = files.read(new_authority) or ""
        if trusted and trusted[0].pem and not any(found.pem in wanted for found in trusted):
            text = locations.with_replaced(text, trusted[0], wanted)
    changes.paths.append(place.path)
    changes.act(f"renew {place.path}: {reason}", partial(locations.rewrite, place.path, text))
