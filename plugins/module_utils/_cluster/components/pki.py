"""The plans of the pki role: where the CAs come from, and the identities that users declare."""

from __future__ import annotations

import os
from dataclasses import asdict, replace
from typing import Any

from ..._base import paths, pem
from ..._base.errors import InvalidInput, Problems, suggestion
from ..._host import files
from ..._host.kubeconfig import Kubeconfig
from ..._pki import sources
from ..._pki.cfssl import PROFILES
from ..._pki.model import AUTHORITIES, CLUSTER_CA, ENCRYPTION_CONFIG, SERVICE_ACCOUNT, SERVICE_ACCOUNT_KEY, Certificate
from ..pki_options import DeclaredKubeconfig, PkiOptions
from ..site import Site
from . import apiserver, controller_manager

_OWNERS = {
    f"{CLUSTER_CA}.key": f"root:{controller_manager.USER}",
    SERVICE_ACCOUNT_KEY: f"{apiserver.USER}:{controller_manager.USER}",
    ENCRYPTION_CONFIG: apiserver.USER,
}


def with_declared(site: Site, own: list[Certificate]) -> list[Certificate]:
    """The components' certificates and the user's, with their key type and lifetime."""
    options = site.settings.pki
    wanted = [replace(item, days=options.certificate_days) for item in own]
    for item in options.certificates:
        fields = {name: value for name, value in asdict(item).items() if name != "lifetime"}
        wanted.append(Certificate(**fields, days=item.lifetime or options.certificate_days))
    wanted += map(_identity, _declared_kubeconfigs(site))
    return [
        replace(item, algorithm=options.key_algorithm, days=0 if item.issuer in options.remote_issuers else item.days)
        for item in wanted
    ]


def kubeconfigs(site: Site) -> list[tuple[Kubeconfig, str]]:
    """Those of people, each with the path on the controller that is to have a copy."""
    admin, super_admin = apiserver.admin_kubeconfigs(site)
    found = [(admin, site.settings.kube.admin_kubeconfig), (super_admin, "")]
    for item in _declared_kubeconfigs(site):
        who = _identity(item)
        cert_file, key_file = paths.certificate(who.name), paths.key(who.name)
        path = f"{paths.KUBERNETES}/{who.name}.conf"
        found.append((Kubeconfig(path, admin.server, admin.ca_file, cert_file, key_file, who.common_name), item.dest))
    return found


def shared_options(site: Site) -> dict[str, Any]:
    site.require_control_plane()
    return {"owners": _OWNERS, **cfssl_options(site.settings.pki)}


def authority_options(site: Site) -> dict[str, Any]:
    options = site.settings.pki
    certificates, keys = _supplied(options)
    made = {"algorithm": options.key_algorithm, "days": options.ca_days}
    return {**shared_options(site), **made, "supplied": certificates, "supplied_keys": keys}


def cfssl_options(options: PkiOptions) -> dict[str, Any]:
    if not options.cfssl_url:
        return {}
    server = {"url": options.cfssl_url, "ca_cert": options.cfssl_ca_cert}
    names = {"labels": options.cfssl_labels, "profiles": options.cfssl_profiles}
    return {"cfssl": {**server, **names}, "cfssl_token": options.cfssl_token}


def check(site: Site, problems: Problems) -> None:
    options = site.settings.pki
    for variable, given, known in (
        ("pki_cfssl_labels", options.cfssl_labels, AUTHORITIES),
        ("pki_cfssl_profiles", options.cfssl_profiles, PROFILES),
    ):
        for name in sorted(given.keys() - set(known)):
            problems.add(f"{variable}: {name} is not one of {', '.join(known)}{suggestion(name, known)}")
    if options.cfssl_url and not options.cfssl_token:
        problems.add("pki_cfssl_token: pki_cfssl_url needs the server's API token, in hexadecimal digits")
    if site.member.control_plane:
        with problems.about():
            certificates, keys = _supplied(options)
            with problems.about("pki_authorities, pki_service_account_key or pki_import_dir"):
                sources.read_supplied(certificates, keys, lambda _: None)
            for name in sorted(certificates.keys() & set(options.remote_issuers)):
                problems.add(f"pki_cfssl_labels: {name} is supplied too; leave it out of one")


def _declared_kubeconfigs(site: Site) -> list[DeclaredKubeconfig]:
    return site.settings.pki.kubeconfigs if site.member.control_plane else []


def _identity(item: DeclaredKubeconfig) -> Certificate:
    user = item.user or item.name
    return Certificate(f"users/{item.name}", user, ["client"], organizations=item.groups, days=item.lifetime)


def _supplied(options: PkiOptions) -> tuple[dict[str, str], dict[str, str]]:
    certificates, keys = _imported(options.import_dir) if options.import_dir else ({}, {})
    for name, authority in options.authorities.items():
        certificates[name], keys[name] = authority.cert, authority.key
    if options.service_account_key:
        keys[SERVICE_ACCOUNT] = options.service_account_key
    # Ansible logs these, and a file may hold the key too.
    return {name: pem.certificates(text) for name, text in certificates.items()}, keys


def _imported(given: str) -> tuple[dict[str, str], dict[str, str]]:
    folder = os.path.abspath(os.path.expanduser(given))

    def found(extension: str) -> dict[str, str]:
        contents = {part: files.read(f"{folder}/{part}.{extension}") for part in sources.PARTS}
        return {part: content for part, content in contents.items() if content is not None}

    try:
        certificates, keys = found("crt"), found("key")
    except OSError as error:
        raise InvalidInput(f"pki_import_dir: cannot read {error.filename}: {error.strerror}") from error
    if CLUSTER_CA not in certificates:
        raise InvalidInput(f"pki_import_dir: there is no {folder}/ca.crt on the controller")
    return certificates, keys
