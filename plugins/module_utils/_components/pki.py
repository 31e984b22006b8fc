"""The plans of the pki role: where the CAs come from, and the identities that users declare."""

from __future__ import annotations

import os
import re
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from .._base import addresses, paths, pem, values
from .._base.errors import InvalidInput, Problems, suggestion
from .._base.options import BOOLEAN, TEXT, TEXTS, VERBATIM, Kind, list_of, map_of, number, one_of, option, record
from .._host import files
from .._host.kubeconfig_writer import KubeconfigSpec
from .._pki import sources
from .._pki.cfssl import PROFILES, read_token
from .._pki.model import (
    ALGORITHMS,
    AUTHORITIES,
    CLUSTER_CA,
    SERVICE_ACCOUNT,
    Certificate,
    lifetime_days,
)
from .._pki.sources import CFSSL_LABELS
from . import apiserver
from .common import credentials
from .common.context import HostContext
from .common.definition import Definition, Hosts, Step
from .common.options import SANS, SECRET

_LIFETIME = Kind(lifetime_days)


def _https(value: object) -> str:
    url = addresses.url(value)
    if not url.startswith("https://"):
        raise InvalidInput(f"{addresses.without_password(url)} is not https, so its CAs could be anyone's")
    return url


def _file_name(value: object) -> str:
    if not re.fullmatch(r"\w[\w.-]*", values.text(value), re.ASCII):
        raise InvalidInput(f"{value!r} is not a file name")
    return values.text(value)


@dataclass(frozen=True)
class SuppliedAuthority:
    cert: str = option(VERBATIM, "", "The CA's certificate in PEM; for an intermediate, with those of its issuers.")
    key: str = option(SECRET, "", "Its key in PEM, without a passphrase.")


@dataclass(frozen=True)
class DeclaredCertificate:
    name: str = option(TEXT, "", "Its path in C(/etc/kubernetes/pki), without C(.crt) or C(.key).")
    common_name: str = option(TEXT, "", "The subject's CN, which Kubernetes takes as the user.")
    organizations: list[str] = option(TEXTS, [], "The subject's O, which Kubernetes takes as the groups.")
    usages: list[str] = option(list_of(one_of("server", "client")), ["client"], "What it may be used as.")
    sans: list[str] = option(SANS, [], "DNS names and IP addresses.")
    issuer: str = option(one_of(*AUTHORITIES), CLUSTER_CA, "The CA.")
    owner: str = option(TEXT, "", "The key's owner, as C(user) or C(user:group). By default root.")
    lifetime: float | None = option(_LIFETIME, None, "Such as V(12h) or V(30d). By default O(pki_certificate_days).")


@dataclass(frozen=True)
class DeclaredKubeconfig:
    name: str = option(Kind(_file_name), "", "It is written to C(/etc/kubernetes/users/NAME.conf).")
    user: str = option(TEXT, "", "The user. By default the name.")
    groups: list[str] = option(TEXTS, [], "The user's groups.")
    lifetime: float = option(_LIFETIME, "24h", "How long its certificate lasts. It cannot be revoked.")
    dest: str = option(TEXT, "", "A path on the controller to copy it to.")


@dataclass(frozen=True)
class PkiOptions:
    key_algorithm: str = option(one_of(*ALGORITHMS), ALGORITHMS[0], "The type of new keys.")
    certificate_days: int = option(number(1, 36500), 365, "The lifetime of certificates.")
    certificate_lifetime: float | None = option(
        Kind(partial(lifetime_days, fewest_minutes=4)), None, "The same as a duration such as V(36h), in its place."
    )
    ca_days: int = option(number(1, 36500), 3650, "The lifetime of new CAs.")
    renew_all: bool = option(BOOLEAN, False, "Reissue every certificate, due or not.")
    certificates: list[DeclaredCertificate] = option(
        list_of(record(DeclaredCertificate, "name", "common_name")), [], "More certificates for this host."
    )
    kubeconfigs: list[DeclaredKubeconfig] = option(
        list_of(record(DeclaredKubeconfig, "name")), [], "Short-lived kubeconfigs, kept on the control planes."
    )
    authorities: dict[str, SuppliedAuthority] = option(
        map_of(record(SuppliedAuthority, "cert", "key"), values.mapping),
        {},
        "Your own CAs, each with C(cert) and C(key), under the names V(ca), V(etcd/ca) and V(front-proxy-ca).",
    )
    service_account_key: str = option(SECRET, "", "Your own key for service-account tokens, in PEM.")
    import_dir: str = option(TEXT, "", "A copy of kubeadm's C(pki) folder on the controller, to take CAs and key from.")
    cfssl_url: str = option(Kind(_https), "", "A cfssl server that signs in place of the control planes.")
    cfssl_token: str = option(Kind(read_token, SECRET.spec), "", "Its API token.")
    cfssl_ca_cert: str = option(Kind(values.pem), "", "The CA of its TLS certificate, in PEM. By default the system's.")
    cfssl_labels: dict[str, str] = option(
        map_of(TEXT), CFSSL_LABELS, "Its label for each CA that it holds. The others are the cluster's own."
    )
    cfssl_profiles: dict[str, str] = option(
        map_of(TEXT), {}, "Its profiles for V(server), V(client) and V(peer), if they have other names."
    )

    @property
    def days(self) -> float:
        """Returns the lifetime of certificates."""
        return self.certificate_lifetime or self.certificate_days

    @property
    def remote_issuers(self) -> list[str]:
        """Returns the CAs whose keys are not in the cluster."""
        return sorted(self.cfssl_labels) if self.cfssl_url else []


def with_declared(context: HostContext, own: list[Certificate]) -> list[Certificate]:
    """Returns the components' certificates and the user's, with their key type and lifetime."""
    options = context.settings.pki
    is_roots = credentials.root_owns_keys(context)
    wanted = [replace(item, days=options.days, owner="" if is_roots else item.owner) for item in own]
    for item in options.certificates:
        fields = {name: value for name, value in asdict(item).items() if name != "lifetime"}
        wanted.append(Certificate(**fields, days=item.lifetime or options.days))
    wanted += map(_identity, _declared_kubeconfigs(context))
    return [
        replace(item, algorithm=options.key_algorithm, days=0 if item.issuer in options.remote_issuers else item.days)
        for item in wanted
    ]


def kubeconfigs(context: HostContext) -> list[tuple[KubeconfigSpec, str]]:
    """Returns the kubeconfigs for people, each with the path on the controller that is to have a copy."""
    context.require_control_plane()
    kube = context.settings.kube
    server, ca_file = context.api_url, kube.kubeconfig.ca_file or paths.CLUSTER_CHAIN

    def kubeconfig(who: Certificate) -> KubeconfigSpec:
        cert_file, key_file = paths.certificate(who.name), paths.key(who.name)
        return KubeconfigSpec(
            f"{paths.KUBERNETES}/{who.name}.conf", server, ca_file, cert_file, key_file, who.common_name
        )

    return [
        (kubeconfig(apiserver.ADMIN_CERTIFICATE), kube.admin_kubeconfig),
        (kubeconfig(apiserver.SUPER_ADMIN_CERTIFICATE), ""),
        *((kubeconfig(_identity(item)), item.dest) for item in _declared_kubeconfigs(context)),
    ]


def shared_options(context: HostContext) -> dict[str, Any]:
    context.require_control_plane()
    options = context.settings.pki
    owners = {} if credentials.root_owns_keys(context) else credentials.SHARED_KEYS
    made = {"algorithm": options.key_algorithm, "days": options.ca_days}
    return {"owners": owners, **made, "supplied": {}, "supplied_keys": {}, **cfssl_options(options)}


def authority_options(context: HostContext) -> dict[str, Any]:
    certificates, keys = _supplied(context.settings.pki)
    return {**shared_options(context), "supplied": certificates, "supplied_keys": keys}


def cfssl_options(options: PkiOptions) -> dict[str, Any]:
    if not options.cfssl_url:
        return {}
    server = {"url": options.cfssl_url, "ca_cert": options.cfssl_ca_cert}
    names = {"labels": options.cfssl_labels, "profiles": options.cfssl_profiles}
    return {"cfssl": {**server, **names}, "cfssl_token": options.cfssl_token}


def check(context: HostContext, problems: Problems) -> None:
    options = context.settings.pki
    for variable, given, known in (
        ("pki_cfssl_labels", options.cfssl_labels, AUTHORITIES),
        ("pki_cfssl_profiles", options.cfssl_profiles, PROFILES),
    ):
        for name in sorted(given.keys() - set(known)):
            problems.add(f"{variable}: {name} is not one of {', '.join(known)}{suggestion(name, known)}")
    credentials.check_key_type(context, problems)
    if options.cfssl_url and not options.cfssl_token:
        problems.add("pki_cfssl_token: pki_cfssl_url needs the server's API token, in hexadecimal digits")
    if context.member.control_plane:
        with problems.about():
            certificates, keys = _supplied(options)
            with problems.about("pki_authorities, pki_service_account_key or pki_import_dir"):
                sources.read_supplied(certificates, keys, lambda _: None)
            for name in sorted(certificates.keys() & set(options.remote_issuers)):
                problems.add(f"pki_cfssl_labels: {name} is supplied too; leave it out of one")


def _declared_kubeconfigs(context: HostContext) -> list[DeclaredKubeconfig]:
    return context.settings.pki.kubeconfigs if context.member.control_plane else []


def _identity(item: DeclaredKubeconfig) -> Certificate:
    user = item.user or item.name
    return Certificate(f"users/{item.name}", user, ["client"], organizations=item.groups, days=item.lifetime)


def _supplied(options: PkiOptions) -> tuple[dict[str, str], dict[str, str]]:
    certificates, keys = _imported(options.import_dir) if options.import_dir else ({}, {})
    for name, authority in options.authorities.items():
        certificates[name], keys[name] = authority.cert, authority.key
    if options.service_account_key:
        keys[SERVICE_ACCOUNT] = options.service_account_key
    # Only the certificate blocks are kept, because Ansible logs this option and a file may hold the key too.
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


def _kubeconfig_options(context: HostContext) -> dict[str, Any]:
    return {"kubeconfigs": [asdict(item) for item, _ in kubeconfigs(context)], "assume_changed": context.pending}


DEFINITION = Definition(
    role="pki",
    options=PkiOptions,
    hosts=Hosts.ALL,
    steps={
        "authority": Step("pki_authority", authority_options, always_on=Hosts.PRIMARY),
        "shared": Step("pki_authority", shared_options, always_on=Hosts.NONE),
        "admin_kubeconfigs": Step("kubeconfig", _kubeconfig_options, always_on=Hosts.CONTROL_PLANES),
        "refresh": Step("component_refresh", lambda context: {"assume_changed": context.pending}, always_on=Hosts.NONE),
    },
    check=check,
)
