"""Gets a new CA or service-account key from the user or from a cfssl server, or makes it on this host."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base import libraries, pem, values
from .._base.errors import InvalidInput, Problems, Warn
from . import cfssl
from .model import ALGORITHMS, AUTHORITIES, CHAIN, CLUSTER_CA, SERVICE_ACCOUNT, SERVICE_ACCOUNT_PUBLIC_KEY

PARTS = (*AUTHORITIES, SERVICE_ACCOUNT)
CFSSL_LABELS = {CLUSTER_CA: "kubernetes", "etcd/ca": "etcd", "front-proxy-ca": "front_proxy"}

_CFSSL = {
    "url": {"type": "str", "required": True},
    "ca_cert": {"type": "str", "default": ""},
    "labels": {"type": "dict", "default": CFSSL_LABELS},
    "profiles": {"type": "dict", "default": {}},
}
# Secrets are options of their own: Ansible hides a nested one from the journal only if it has no line break.
CFSSL_OPTIONS = {"cfssl": {"type": "dict", "options": _CFSSL}, "cfssl_token": {"type": "str", "no_log": True}}
SOURCE_OPTIONS = {
    **CFSSL_OPTIONS,
    "algorithm": {"type": "str", "choices": list(ALGORITHMS), "default": ALGORITHMS[0]},
    "days": {"type": "int", "default": 3650},
    "owners": {"type": "dict", "default": {}},
    "supplied": {"type": "dict", "default": {}},
    "supplied_keys": {"type": "dict", "default": {}, "no_log": True},
}


@dataclass(frozen=True)
class Sources:
    algorithm: str = ALGORITHMS[0]
    days: int = 3650
    # The files that the user supplied, for each of PARTS.
    supplied: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    servers: dict[str, cfssl.Server] = field(default_factory=dict)

    def files_of(self, part: str, key: str | None = None) -> dict[str, str]:
        """Returns the part's files by name. It reuses `key`, which an interrupted run may have left."""
        if part in self.supplied:
            return self.supplied[part]
        if part in self.servers:
            return _authority_files(part, pem.blocks(cfssl.authority(self.servers[part])))
        libraries.require_cryptography()
        from . import x509

        # Outside verifiers of service-account tokens, such as cloud IAM, may know only RS256.
        key = key or x509.new_key("rsa-2048" if part == SERVICE_ACCOUNT else self.algorithm)
        loaded = x509.load_key(key)
        if loaded is None:
            raise InvalidInput(f"{part}.key is damaged; restore it")
        if part == SERVICE_ACCOUNT:
            return {f"{part}.key": key, SERVICE_ACCOUNT_PUBLIC_KEY: x509.public_pem(loaded)}
        return {
            f"{part}.key": key,
            **_authority_files(part, [x509.new_authority(AUTHORITIES[part], loaded, self.days)]),
        }


def public_file(part: str) -> str:
    return SERVICE_ACCOUNT_PUBLIC_KEY if part == SERVICE_ACCOUNT else f"{part}.crt"


def from_options(options: Mapping[str, Any], warn: Warn) -> Sources:
    supplied = read_supplied(options["supplied"], options["supplied_keys"], warn)
    return Sources(options["algorithm"], options["days"], supplied, read_servers(options))


def read_servers(options: Mapping[str, Any]) -> dict[str, cfssl.Server]:
    given, token = options["cfssl"], options["cfssl_token"] or ""
    return {
        name: cfssl.Server(given["url"], token, pem.tidied(given["ca_cert"]), label or "", given["profiles"])
        for name, label in (given["labels"] if given else {}).items()
    }


def read_supplied(certificates: Mapping[str, str], keys: Mapping[str, str], warn: Warn) -> dict[str, dict[str, str]]:
    problems, supplied = Problems(), {}
    for part in sorted({*certificates, *keys}):
        with problems.about(part):
            supplied[part] = _checked(part, certificates.get(part), keys.get(part), warn)
    problems.raise_if_any()
    require_separate({name: content for files in supplied.values() for name, content in files.items()})
    return supplied


def require_separate(shared: Mapping[str, str]) -> None:
    owners: dict[str, str] = {}
    for name in AUTHORITIES:
        for fingerprint in pem.fingerprints(shared.get(f"{name}.crt"))[:1]:
            if owners.setdefault(fingerprint, name) != name:
                raise InvalidInput(
                    f"{owners[fingerprint]} and {name} are the same CA, so a certificate of one would pass for the "
                    "other's; give each its own"
                )


def _checked(part: str, bundle: str | None, key_text: str | None, warn: Warn) -> dict[str, str]:
    if part not in PARTS:
        raise InvalidInput(f"is not one of {', '.join(PARTS)}")
    libraries.require_cryptography()
    from . import x509

    key_pem = values.pem(key_text) if key_text and "-----END" in key_text else ""
    key = x509.load_key(key_pem)
    if key is None:
        raise InvalidInput("its key is missing, has a passphrase, or is no ECDSA or RSA key in PEM")
    if part == SERVICE_ACCOUNT:
        return Sources().files_of(part, key_pem)
    chain = pem.blocks(bundle)
    for block in chain:
        certificate = x509.load_certificate(block)
        if certificate and x509.public_pem(certificate) == x509.public_pem(key):
            for flaw in x509.check_authority(certificate):
                warn(f"the CA {part} {flaw}, so Python 3.13 and other strict clients will refuse what it signs")
            parents = [other for other in chain if other != block and x509.load_certificate(other)]
            return {f"{part}.key": key_pem, **_authority_files(part, [block, *parents])}
    raise InvalidInput("none of its certificates is for its key" if chain else "its certificate is missing or not PEM")


def _authority_files(part: str, chain: list[str]) -> dict[str, str]:
    # The CA's issuers stay out of its file, or the cluster would accept every certificate that they signed.
    return {f"{part}.crt": chain[0], **({CHAIN: "".join(chain)} if part == CLUSTER_CA else {})}
