"""Requests for a kubelet's serving certificate."""

import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

_KEY = ec.generate_private_key(ec.SECP256R1())


def signing_request(common_name, sans, organizations=("system:nodes",), extensions=(), attributes=()):
    subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, name) for name in organizations]
    subject.append(x509.NameAttribute(NameOID.COMMON_NAME, common_name, _validate=False))
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name(subject))
    for extension in [*([x509.SubjectAlternativeName(map(_general_name, sans))] if sans else []), *extensions]:
        builder = builder.add_extension(extension, critical=False)
    for oid in attributes:
        builder = builder.add_attribute(x509.ObjectIdentifier(oid), b"x")
    return builder.sign(_KEY, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _general_name(name):
    if not isinstance(name, str):
        return name
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
