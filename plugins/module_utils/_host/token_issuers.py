"""Checks that a control plane can verify the tokens of each OIDC issuer, since its API server is ready either way."""

from __future__ import annotations

import http.client
import json
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

from .._base import codec, pem
from .._base.timeouts import stretched
from .module_call import ModuleCall

_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Issuer:
    url: str
    discovery_url: str = ""
    # If this is empty, the system's CAs are trusted.
    authority: str = ""


@dataclass(frozen=True)
class Issuers:
    issuers: list[Issuer] = field(default_factory=list)


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module token_issuers. It only warns, as the issuer may run in the cluster itself."""
    for issuer in codec.loads(Issuers, call.params["spec"]).issuers:
        if found := fault(issuer):
            call.warn(f"apiserver_authentication_config: no token of {issuer.url} logs in for now: {found}")
    return call.changes.result()


def fault(issuer: Issuer) -> str:
    url = issuer.discovery_url or f"{issuer.url.rstrip('/')}/.well-known/openid-configuration"
    try:
        discovery = _get(url, issuer.authority)
        if discovery.get("issuer") != issuer.url:
            return f"it calls itself {discovery.get('issuer')!r}, and the two must be the same"
        url = str(discovery.get("jwks_uri"))
        return "" if _get(url, issuer.authority).get("keys") else f"{url} lists no key"
    except (OSError, ValueError, http.client.HTTPException) as error:
        return f"{url} cannot be read: {getattr(error, 'reason', error)}"


def _get(url: str, authority: str) -> dict[str, Any]:
    if not url.startswith("https://"):
        raise ValueError("it is not https")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority:
        context.load_verify_locations(cadata=pem.certificates(authority))
    else:
        context.load_default_certs()
    pem.trust_intermediates(context)
    # The API server's unit has no proxy.
    with build_opener(ProxyHandler({}), HTTPSHandler(context=context)).open(url, timeout=stretched(5)) as response:
        document = json.loads(response.read(_MAX_BYTES))
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document
