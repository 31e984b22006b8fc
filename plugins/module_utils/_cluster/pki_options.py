"""The variables of the roles pki and rotate_ca."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .._base import addresses, values
from .._base.errors import InvalidInput
from .._base.options import BOOLEAN, TEXT, TEXTS, VERBATIM, Kind, list_of, map_of, number, one_of, option, record
from .._pki.cfssl import read_token
from .._pki.model import ALGORITHMS, AUTHORITIES, CLUSTER_CA, lifetime_days
from .._pki.sources import CFSSL_LABELS, PARTS
from .._rotation.request import CONCERNS
from .options import SANS, SECRET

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
    def remote_issuers(self) -> list[str]:
        """The CAs whose keys are not in the cluster."""
        return sorted(self.cfssl_labels) if self.cfssl_url else []


@dataclass(frozen=True)
class RotationOptions:
    parts: list[str] = option(list_of(one_of(*PARTS)), list(PARTS), "What a new rotation replaces.")
    roll_pods: bool = option(BOOLEAN, False, "Roll the Deployments, DaemonSets and StatefulSets that have older pods.")
    renew_tokens: bool = option(BOOLEAN, False, "Renew the service-account tokens that are kept in Secrets.")
    disregard: list[str] = option(
        list_of(one_of(*CONCERNS)),
        [],
        "Go on in spite of older V(pods), V(nodes) outside the inventory, or old V(tokens) in Secrets.",
    )
    token_grace: int = option(number(0, 3600), 60, "Seconds that programs in pods get to read a new token.")
    timeout: int = option(number(1), 600, "Seconds to wait for pods to be replaced, and for new tokens.")
