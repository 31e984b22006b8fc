"""Keys, requests and certificates, with cryptography 3.4 or newer."""

from __future__ import annotations

import ipaddress
import warnings
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Union

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .._base.addresses import is_address
from .._base.errors import Failure, InvalidInput
from .model import Certificate

Key = Union[ec.EllipticCurvePrivateKey, rsa.RSAPrivateKey]
PublicKey = Union[ec.EllipticCurvePublicKey, rsa.RSAPublicKey]

# Hosts whose clocks are behind by less than this accept a new certificate at once.
BACKDATE = timedelta(minutes=5)

_USAGES = {"server": ExtendedKeyUsageOID.SERVER_AUTH, "client": ExtendedKeyUsageOID.CLIENT_AUTH}
# A damaged certificate raises one of these, often only when the damaged part is first read.
UNREADABLE = (
    ValueError,
    KeyError,
    TypeError,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)
_PEM = serialization.Encoding.PEM

# `system:node:NAME` may exceed the 64 characters that X.509 recommends. Kubernetes accepts that.
warnings.filterwarnings("ignore", message="Attribute's length must be")


def now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)


def new_key(algorithm: str) -> str:
    family, _, size = algorithm.partition("-")
    key: Key = (
        rsa.generate_private_key(65537, int(size)) if family == "rsa" else ec.generate_private_key(ec.SECP256R1())
    )
    return key.private_bytes(
        _PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    ).decode()


def load_key(pem: str | None) -> Key | None:
    try:
        key = serialization.load_pem_private_key((pem or "").encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    return key if isinstance(key, (ec.EllipticCurvePrivateKey, rsa.RSAPrivateKey)) else None


def load_certificate(pem: str | None) -> x509.Certificate | None:
    """Returns None for a damaged certificate. It reads the names and extensions, which the library parses lazily."""
    try:
        found = x509.load_pem_x509_certificate((pem or "").encode())
        _ = found.subject, found.issuer, found.extensions
    except UNREADABLE:
        return None
    return found


def load_public_key(pem: str | None) -> object:
    try:
        return serialization.load_pem_public_key((pem or "").encode())
    except (ValueError, UnsupportedAlgorithm):
        return None


def is_key_of(key_pem: str | None, public: object) -> bool:
    """Tests the key with a signature, since the public half in its file stays right when the rest is damaged."""
    key, message = load_key(key_pem), b"boatyard.kube"
    try:
        if isinstance(key, rsa.RSAPrivateKey) and isinstance(public, rsa.RSAPublicKey):
            scheme = padding.PKCS1v15(), hashes.SHA256()
            public.verify(key.sign(message, *scheme), message, *scheme)
        elif isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(public, ec.EllipticCurvePublicKey):
            public.verify(key.sign(message, ec.ECDSA(hashes.SHA256())), message, ec.ECDSA(hashes.SHA256()))
        else:
            return False
    except (InvalidSignature, ValueError):
        return False
    return True


def algorithm_of(key: Key) -> str:
    return f"rsa-{key.key_size}" if isinstance(key, rsa.RSAPrivateKey) else f"ecdsa-p{key.key_size}"


def public_pem(holder: Key | x509.Certificate | x509.CertificateSigningRequest) -> str:
    return holder.public_key().public_bytes(_PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def validity(certificate: x509.Certificate) -> tuple[datetime, datetime]:
    if hasattr(certificate, "not_valid_after_utc"):
        return certificate.not_valid_before_utc, certificate.not_valid_after_utc
    utc = timezone.utc
    return certificate.not_valid_before.replace(tzinfo=utc), certificate.not_valid_after.replace(tzinfo=utc)


def sans(certificate: x509.Certificate) -> list[str]:
    lists = (item.value for item in certificate.extensions if isinstance(item.value, x509.SubjectAlternativeName))
    return [str(name.value) for names in lists for name in names]


def is_authority(certificate: x509.Certificate) -> bool:
    return any(isinstance(item.value, x509.BasicConstraints) and item.value.ca for item in certificate.extensions)


def fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex()


def has_expired(certificate: x509.Certificate) -> bool:
    return validity(certificate)[1] <= now()


def is_in_last_third(certificate: x509.Certificate) -> bool:
    start, end = validity(certificate)
    return end - now() <= (end - start - BACKDATE) / 3


def new_authority(common_name: str, key: Key, days: int) -> str:
    name = _name(common_name, [])
    builder = _builder(name, name, key.public_key(), now() + timedelta(days=days), authority=True)
    return builder.sign(key, hashes.SHA256()).public_bytes(_PEM).decode()


def new_request(wanted: Certificate, key: Key) -> str:
    builder = x509.CertificateSigningRequestBuilder().subject_name(_name(wanted.common_name, wanted.organizations))
    if wanted.sans:
        builder = builder.add_extension(x509.SubjectAlternativeName(_sans(wanted)), critical=False)
    return builder.sign(key, hashes.SHA256()).public_bytes(_PEM).decode()


def sign(wanted: Certificate, request_pem: str, authority: x509.Certificate, authority_key: Key) -> str:
    """Takes only the public key from the request, so that a host cannot choose its identity."""
    try:
        request = x509.load_pem_x509_csr(request_pem.encode())
        public_key = request.public_key()
    except (ValueError, UnsupportedAlgorithm) as error:
        raise Failure(f"the request for {wanted.name} is damaged") from error
    if not request.is_signature_valid or not isinstance(public_key, (ec.EllipticCurvePublicKey, rsa.RSAPublicKey)):
        raise Failure(f"the request for {wanted.name} is not signed by its own ECDSA or RSA key")
    expiry = min(now() + timedelta(days=wanted.days), validity(authority)[1])
    if expiry <= now():
        raise Failure(f"the CA {wanted.issuer} expired on {expiry:%Y-%m-%d}")

    subject = _name(wanted.common_name, wanted.organizations)
    builder = _builder(subject, authority.subject, public_key, expiry, authority=False)
    builder = builder.add_extension(x509.ExtendedKeyUsage([_USAGES[use] for use in wanted.usages]), critical=False)
    builder = builder.add_extension(authority_identifier(authority, authority_key), critical=False)
    if wanted.sans:
        builder = builder.add_extension(x509.SubjectAlternativeName(_sans(wanted)), critical=False)
    return builder.sign(authority_key, hashes.SHA256()).public_bytes(_PEM).decode()


def described(found: x509.Certificate, name: str, issuer: str) -> Certificate:
    """Returns what to ask for to get the same certificate with new dates."""
    common_names, organizations = (
        [str(part.value) for part in found.subject.get_attributes_for_oid(oid)]
        for oid in (NameOID.COMMON_NAME, NameOID.ORGANIZATION_NAME)
    )
    usages = [usage for usage, oid in _USAGES.items() if oid in _extension(found, x509.ExtendedKeyUsage)]
    start, end = validity(found)
    days = (end - start - BACKDATE) / timedelta(days=1)
    return Certificate(name, "".join(common_names[-1:]), usages, issuer, organizations, sans(found), days=days)


def is_request_of(request_pem: str, holder: x509.Certificate) -> bool:
    """Tells whether the request was signed with the certificate's key."""
    try:
        request = x509.load_pem_x509_csr(request_pem.encode())
        return request.is_signature_valid and public_pem(request) == public_pem(holder)
    except UNREADABLE:
        return False


def reason_to_reissue(wanted: Certificate, pem: str | None, key: Key | None, authority: x509.Certificate) -> str:
    """Returns an empty string if the certificate in `pem` is still the wanted one and is not due."""
    if pem is None:
        return "it does not exist"
    found = load_certificate(pem)
    with suppress(*UNREADABLE):
        if found is not None:
            return _fault(wanted, found, key, authority)
    return "its file is damaged"


def _fault(wanted: Certificate, found: x509.Certificate, key: Key | None, authority: x509.Certificate) -> str:
    if key is None or public_pem(key) != public_pem(found):
        return "its key is missing, damaged or another's"
    if algorithm_of(key) != wanted.algorithm:
        return "its key is of another type"
    start, end = validity(found)
    ends_with_authority = end == validity(authority)[1]
    life, wanted_life = end - start - BACKDATE, timedelta(days=wanted.days)
    slack = min(timedelta(hours=1), wanted_life / 10)
    life_fits = life <= wanted_life + slack and (ends_with_authority or life >= wanted_life - slack)
    checks = {
        "it has expired": now() < end,
        "its lifetime changed": life_fits or not wanted.days,
        "it is not valid yet": start <= now(),
        # No certificate outlives its CA, so renewing one that ends with the CA would gain nothing.
        "less than a third of its life is left": ends_with_authority or end - now() > life / 3,
    }
    return mismatch(wanted, found, authority) or first_unmet(checks)


def mismatch(wanted: Certificate, found: x509.Certificate, authority: x509.Certificate) -> str:
    """Returns how the issuer, subject, SANs or usages differ from the wanted ones, or an empty string."""
    subject = _name(wanted.common_name, wanted.organizations)
    checks = {
        "its issuer changed": is_signed_by(found, authority),
        "its subject changed": _attributes(found.subject) == _attributes(subject),
        "its SANs changed": _extension(found, x509.SubjectAlternativeName) == set(_sans(wanted)),
        "its usages changed": _extension(found, x509.ExtendedKeyUsage) == {_USAGES[use] for use in wanted.usages},
    }
    return first_unmet(checks)


def check_authority(certificate: x509.Certificate) -> list[str]:
    """Refuses a certificate that cannot sign. Returns the flaws for which strict verifiers would reject it."""
    extensions = {type(extension.value): extension for extension in certificate.extensions}
    constraints, usage = extensions.get(x509.BasicConstraints), extensions.get(x509.KeyUsage)
    if not (constraints and constraints.value.ca) or (usage and not usage.value.key_cert_sign):
        raise InvalidInput("its certificate is not a CA's")
    start, end = validity(certificate)
    if not start <= now() < end:
        raise InvalidInput(f"its certificate is valid only from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC")
    strict = {
        "has basic constraints that are not critical": constraints.critical,
        "has no key usage": usage is not None,
        "has no subject key identifier": x509.SubjectKeyIdentifier in extensions,
    }
    return [flaw for flaw, holds in strict.items() if not holds]


def first_unmet(checks: dict[str, bool]) -> str:
    return next((reason for reason, holds in checks.items() if not holds), "")


def _builder(
    subject: x509.Name, issuer: x509.Name, key: PublicKey, expiry: datetime, authority: bool
) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=True,
        key_encipherment=isinstance(key, rsa.RSAPublicKey),
        key_cert_sign=authority,
        crl_sign=authority,
        content_commitment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before((now() - BACKDATE).replace(tzinfo=None))
        .not_valid_after(expiry.replace(tzinfo=None))
        .add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def authority_identifier(authority: x509.Certificate, key: Key) -> x509.AuthorityKeyIdentifier:
    try:
        own = authority.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    except x509.ExtensionNotFound:
        own = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(own)


def _name(common_name: str, organizations: list[str]) -> x509.Name:
    try:
        common = x509.NameAttribute(NameOID.COMMON_NAME, common_name)
    except ValueError:
        common = x509.NameAttribute(NameOID.COMMON_NAME, common_name, _validate=False)
    return x509.Name([*(x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in organizations), common])


def _attributes(name: x509.Name) -> set[tuple[str, object]]:
    return {(attribute.oid.dotted_string, attribute.value) for attribute in name}


def _sans(wanted: Certificate) -> list[x509.GeneralName]:
    names = [x509.IPAddress(ipaddress.ip_address(s)) if is_address(s) else x509.DNSName(s.lower()) for s in wanted.sans]
    return list(dict.fromkeys(names))


def _extension(
    certificate: x509.Certificate, kind: type[x509.SubjectAlternativeName] | type[x509.ExtendedKeyUsage]
) -> set[object]:
    return {
        item for extension in certificate.extensions if isinstance(extension.value, kind) for item in extension.value
    }


def is_signed_by(certificate: x509.Certificate, authority: x509.Certificate) -> bool:
    key, digest = authority.public_key(), certificate.signature_hash_algorithm
    signature, signed = certificate.signature, certificate.tbs_certificate_bytes
    try:
        if digest and isinstance(key, rsa.RSAPublicKey):
            key.verify(signature, signed, padding.PKCS1v15(), digest)
        elif digest and isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, signed, ec.ECDSA(digest))
        else:
            return False
    except InvalidSignature:
        return False
    return certificate.issuer == authority.subject
