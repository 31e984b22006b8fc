"""The client of a cfssl server. It has certificates signed, and checks every answer."""

from __future__ import annotations

import base64
import hashlib
import hmac
import http.client
import json
import re
import ssl
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._base import addresses
from .._base.errors import Failure, InvalidInput
from .._base.formatting import RFC3339
from .._base.timeouts import described, stretched
from .model import Certificate

# The profile `peer` has both the server and the client usage.
PROFILES = ("server", "client", "peer")
TIMEOUT_SECONDS = 15
PAUSES_SECONDS = (1, 3)
MAX_ANSWER_BYTES = 1 << 20

_REMEDIES = {
    "invalid token": "the token is wrong",
    "authorisation required": "the profile has no auth_key on the server",
    "no authentication provider": "the profile has no auth_key on the server",
    "invalid profile": "the server has no such profile",
    "bad label": "the server has no such label",
}


@dataclass(frozen=True)
class Server:
    url: str
    # The key of the server's auth_key, in hexadecimal.
    token: str = field(repr=False)
    # The CA that verifies the server's TLS certificate, in PEM. If it is empty, the system's CAs do.
    ca_cert: str = ""
    label: str = ""
    # The server's name for each of PROFILES, where it differs.
    profiles: dict[str, str] = field(default_factory=dict)


def read_token(value: object) -> str:
    """Checks the token's form. The error never shows the value."""
    if not isinstance(value, str) or not re.fullmatch(r"(?:[0-9a-fA-F]{2})+", value.strip()):
        raise InvalidInput(
            "the cfssl token must be text of hexadecimal digits, an even number of them, as `openssl rand -hex 32` "
            "prints; quote it in YAML"
        )
    return value.strip()


def authority(server: Server) -> str:
    """Returns the certificate of the CA that the server has under its label."""
    from . import x509

    pem = _certificate_from(server, "info", {"label": server.label}, "for its CA")
    found = x509.load_certificate(pem)
    if found is None or not x509.is_authority(found):
        raise Failure(f"{_title(server)} named as its CA what is not a CA's certificate")
    return pem


def sign(server: Server, wanted: Certificate, request_pem: str, authority_pem: str) -> str:
    """Returns the signed certificate. The server's profile decides its lifetime, not `wanted`."""
    from . import x509

    issuer = x509.load_certificate(authority_pem)
    if issuer is None:
        raise Failure(f"the certificate of the CA {wanted.issuer} is damaged")
    last_day = x509.validity(issuer)[1]
    if last_day <= x509.now():
        raise Failure(f"the CA {wanted.issuer} expired on {last_day:%Y-%m-%d}")
    public_key = _requested_key(wanted, request_pem)
    kind = wanted.usages[0] if len(set(wanted.usages)) == 1 else "peer"
    profile = server.profiles.get(kind, kind)
    request = {
        "certificate_request": request_pem,
        # Even an empty list replaces the request's own SANs.
        "hosts": list(dict.fromkeys(name.lower() for name in wanted.sans)),
        "subject": {"CN": wanted.common_name, "names": [{"O": group} for group in wanted.organizations]},
        "profile": profile,
        "label": server.label,
    }
    purpose = f"to sign {wanted.name} with the profile {profile!r}"
    pem = _certificate_from(server, "authsign", _authenticated(server, request), purpose)
    found = x509.load_certificate(pem)
    if found is not None and x509.validity(found)[1] > last_day:
        # multirootca takes an end date; `cfssl serve` ignores it, and its answer is then refused.
        capped = {**request, "NotAfter": last_day.strftime(RFC3339)}
        pem = _certificate_from(server, "authsign", _authenticated(server, capped), purpose)
    if fault := _fault(wanted, pem, public_key, issuer):
        raise Failure(f"{_title(server)}, asked {purpose}, gave a certificate that is not the one asked for: {fault}")
    return pem


def _requested_key(wanted: Certificate, request_pem: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.x509 import load_pem_x509_csr
    from cryptography.x509.oid import NameOID

    from .x509 import public_pem

    try:
        request = load_pem_x509_csr(request_pem.encode())
        key, self_signed = public_pem(request), request.is_signature_valid
        claimed = {(attribute.oid, attribute.value) for attribute in request.subject}
    except (ValueError, UnsupportedAlgorithm) as error:
        raise Failure(f"the request for {wanted.name} is damaged") from error
    if not self_signed:
        raise Failure(f"the request for {wanted.name} is not signed by its own key")
    # cfssl takes from the request each part of the subject that we leave empty, such as a group.
    groups = {(NameOID.ORGANIZATION_NAME, group) for group in wanted.organizations}
    if claimed - groups - {(NameOID.COMMON_NAME, wanted.common_name)}:
        raise Failure(f"the request for {wanted.name} claims another subject than it is to have")
    return key


def _fault(wanted: Certificate, pem: str, public_key: str, issuer: Any) -> str:
    from . import x509

    found = x509.load_certificate(pem)
    if found is None or pem.count("-----BEGIN") != 1:
        return "it is not one PEM certificate"
    if x509.public_pem(found) != public_key:
        return "it is for another key"
    if x509.is_authority(found):
        return "it is a CA's"
    if reason := x509.mismatch(wanted, found, issuer):
        hint = "; the profile must exist, and have exactly the usages asked for" if "usages" in reason else ""
        return reason.replace("changed", "differ" if reason.endswith("s changed") else "differs") + hint
    start, end = x509.validity(found)
    if not start <= x509.now() < end:
        return f"it is valid from {start:%F %T} to {end:%F %T} UTC, which is not now; compare the clocks"
    if end > x509.validity(issuer)[1]:
        return "it outlives its CA; shorten the profile's expiry"
    return ""


def _authenticated(server: Server, request: dict[str, Any]) -> dict[str, str]:
    body = json.dumps(request).encode()
    proof = hmac.new(bytes.fromhex(read_token(server.token)), body, hashlib.sha256).digest()
    return {"token": base64.b64encode(proof).decode(), "request": base64.b64encode(body).decode()}


def _title(server: Server) -> str:
    return f"the cfssl server {server.url}" + (f" (label {server.label!r})" if server.label else "")


def _certificate_from(server: Server, endpoint: str, body: dict[str, str], purpose: str) -> str:
    status, raw = _post(server, endpoint, json.dumps(body).encode())
    try:
        answer = json.loads(raw)
        if status == 200 and answer["success"] is True:
            return str(answer["result"]["certificate"].strip()) + "\n"
        text = "; ".join(str(error["message"]) for error in answer["errors"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure(f"{_title(server)}, asked {purpose}, answered HTTP {status} and not as cfssl does") from None
    text = re.sub(re.escape(server.token.strip()), "***", text, flags=re.I) if server.token.strip() else text
    remedy = next((remedy for words, remedy in _REMEDIES.items() if words in text), "")
    if not remedy and server.label and text.strip().lower() == "bad request":
        remedy = "it may have no such label"
    raise Failure(f"{_title(server)}, asked {purpose}, refused with {text[:300]!r}" + (f": {remedy}" if remedy else ""))


def _post(server: Server, endpoint: str, body: bytes) -> tuple[int, bytes]:
    """Connects to the server directly: it uses no proxy and follows no redirect."""
    parts = urlsplit(addresses.url(server.url))
    if parts.scheme != "https" or "@" in parts.netloc:
        raise InvalidInput("the cfssl server's URL must start with https:// and hold no login")
    try:
        context = ssl.create_default_context(cadata=server.ca_cert or None)
    except (ssl.SSLError, TypeError, ValueError) as error:
        raise InvalidInput(f"the CA certificate to verify {server.url} with is not PEM text") from error
    path = f"{parts.path.rstrip('/')}/api/v1/cfssl/{endpoint}"
    for pause in (0, *PAUSES_SECONDS):
        time.sleep(pause)
        connection = http.client.HTTPSConnection(parts.netloc, timeout=stretched(TIMEOUT_SECONDS), context=context)
        try:
            connection.request("POST", path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status not in (429, 502, 503, 504):
                return response.status, _read(server, response)
            cause = f"HTTP {response.status}"
        except ssl.SSLCertVerificationError as error:
            raise Failure(
                f"the TLS certificate of {server.url} is not trusted ({error.verify_message}); "
                "give the CA that signed it, and use a name or address that it is for"
            ) from error
        except ssl.SSLError as error:
            cause = f"TLS failed ({error.reason}); does it serve https?"
        except (OSError, http.client.HTTPException) as error:
            cause = described(error) if isinstance(error, OSError) else "its answer is not HTTP"
        finally:
            connection.close()
    raise Failure(f"{_title(server)} cannot be reached: {cause}")


def _read(server: Server, response: http.client.HTTPResponse) -> bytes:
    deadline, raw = time.monotonic() + stretched(TIMEOUT_SECONDS), b""
    while chunk := response.read1(1 << 16):
        raw += chunk
        if len(raw) > MAX_ANSWER_BYTES:
            raise Failure(f"{_title(server)} answered with more than {MAX_ANSWER_BYTES} bytes")
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
    return raw
