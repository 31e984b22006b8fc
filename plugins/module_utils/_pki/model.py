"""Describes the certificates and shared secrets. It needs no cryptography, so check mode works on an empty host."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from .._base import addresses, paths, values
from .._base.errors import InvalidInput, Problems

ALGORITHMS = ("ecdsa-p256", "rsa-2048", "rsa-3072", "rsa-4096")

CLUSTER_CA, FRONT_PROXY_CA, ETCD_CA = "ca", "front-proxy-ca", "etcd/ca"
# There are three CAs, so that neither etcd nor the front proxy accepts a cluster credential. The names are kubeadm's.
AUTHORITIES = {CLUSTER_CA: "kubernetes", FRONT_PROXY_CA: "front-proxy-ca", ETCD_CA: "etcd-ca"}
SERVICE_ACCOUNT_KEY, SERVICE_ACCOUNT_PUBLIC_KEY, ENCRYPTION_CONFIG = "sa.key", "sa.pub", "encryption.json"
SERVICE_ACCOUNT, CHAIN, SIGNER, ROTATION = "sa", "ca-chain.crt", "ca-signer.crt", "rotation.json"
KEY_RECORD = "encryption-keys.json"
# These files have a serial of their own, and no rotation of the CAs changes them.
KEY_FILES = (ENCRYPTION_CONFIG, KEY_RECORD)
DEFAULT_DAYS = 365
ETCD_CLIENT_NAME = "kube-etcd-healthcheck-client"
# The files are written in this order, which puts each key before what is derived from it.
SHARED_FILES = (
    *(f"{name}.{extension}" for name in AUTHORITIES for extension in ("key", "crt")),
    SERVICE_ACCOUNT_KEY,
    SERVICE_ACCOUNT_PUBLIC_KEY,
    ENCRYPTION_CONFIG,
)


@dataclass(frozen=True)
class Certificate:
    # Its path in the PKI folder, without .crt or .key.
    name: str
    common_name: str
    usages: list[str]
    issuer: str = CLUSTER_CA
    organizations: list[str] = field(default_factory=list)
    sans: list[str] = field(default_factory=list)
    # The owner of the private key's file.
    owner: str = ""
    algorithm: str = ALGORITHMS[0]
    # With 0, the signer decides the lifetime.
    days: float = DEFAULT_DAYS


_RESERVED_NAMES = (*AUTHORITIES, SERVICE_ACCOUNT, "ca-chain", "ca-signer")
DIRECTORY_OPTION = {"directory": {"type": "path", "default": paths.PKI}}
_CERTIFICATE = {
    "name": {"type": "str", "required": True},
    "common_name": {"type": "str", "required": True},
    "organizations": {"type": "list", "elements": "str", "default": []},
    "usages": {"type": "list", "elements": "str", "choices": ["server", "client"], "required": True},
    "sans": {"type": "list", "elements": "str", "default": []},
    "issuer": {"type": "str", "default": CLUSTER_CA},
    "owner": {"type": "str", "default": ""},
    "algorithm": {"type": "str", "choices": list(ALGORITHMS), "default": ALGORITHMS[0]},
    "days": {"type": "float", "default": DEFAULT_DAYS},
}
CERTIFICATES_OPTION = {"certificates": {"type": "list", "elements": "dict", "required": True, "options": _CERTIFICATE}}


def read_certificates(options: list[dict[str, Any]]) -> list[Certificate]:
    problems = Problems()
    certificates: list[Certificate] = []
    for given in options:
        with problems.about(f"certificate {given['name']}"):
            for name in (given["name"], given["issuer"]):
                if not re.fullmatch(r"\w[\w.-]*(?:/\w[\w.-]*)*", name):
                    raise InvalidInput(f"{name!r} is not a path inside the directory")
            if given["name"] in (*_RESERVED_NAMES, given["issuer"], *(other.name for other in certificates)):
                raise InvalidInput("that name is taken by a CA, a shared key or another certificate")
            if not 0 <= given["days"] <= 36500 or not given["usages"] or not given["common_name"]:
                raise InvalidInput("needs a common_name, a usage, and at most 36500 days")
            sans = [addresses.name_or_address(name) for entry in given["sans"] for name in values.items(entry)]
            certificates.append(Certificate(**{**given, "sans": sans}))
    problems.raise_if_any()
    return certificates


def lifetime_days(value: object, fewest_minutes: int = 10) -> float:
    days = values.duration(value) / 86400
    if not fewest_minutes <= round(days * 1440) <= 36500 * 1440:
        raise InvalidInput(f"{value!r} is not from {fewest_minutes}m to 36500d")
    return days
