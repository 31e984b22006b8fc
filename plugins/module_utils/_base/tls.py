"""The TLS settings with which a host calls its own cluster."""

from __future__ import annotations

import ssl

from . import pem


def verifying(ca_file: str, cert_file: str, key_file: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(ca_file)
    pem.trust_intermediates(context)
    context.load_cert_chain(cert_file, key_file)
    return context


def unverified(cert_file: str, key_file: str) -> ssl.SSLContext:
    """Returns a context that is only fit for health checks. Without `cert_file` the caller is anonymous."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if cert_file:
        context.load_cert_chain(cert_file, key_file)
    return context
