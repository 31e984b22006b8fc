"""How a host without the CAs' keys has a certificate renewed: through a CertificateSigningRequest."""

from __future__ import annotations

import base64
from datetime import datetime, timedelta, timezone
from urllib.parse import quote

from ..._base.errors import Failure
from ..._base.formatting import RFC3339
from ..._host import health
from ..._k8s.client import Access, Client, Object, Refused, Unreachable
from .. import x509
from . import certificates
from .certificates import Due
from .config import JOB, NAME, PRESENT, REQUESTS, SIGNER

# Every control plane signs at least every ten minutes.
_OVERDUE = timedelta(minutes=30)


def connect(servers: list[Access]) -> Client:
    """Returns a client of the first API server that answers. It fails if the host may not ask for renewals."""
    troubles = []
    for access in servers:
        # The client would wait for half a minute on a control plane that is off.
        if not health.accepts(access.server):
            troubles.append(f"{access.server} accepts no connection")
            continue
        try:
            client = Client(access, attempts=1)
            client.get(f"{REQUESTS}/{NAME}")
            return client
        except Unreachable as error:
            troubles.append(str(error))
        except Refused as error:
            raise Refused(f"{access.server} refuses {access.cert_file}: {error}", error.status) from error
    raise Unreachable("; ".join(troubles) or "no control plane's address is known; run boatyard.kube.bootstrap")


def answer(client: Client, due: Due, pending: dict[str, str]) -> str:
    """Returns the renewed certificate, or "" until it is signed. `pending` keeps the request for the next round."""
    name = due.wanted.name
    found = client.get(f"{REQUESTS}/{quote(pending[name], safe='')}") if name in pending else None
    if found is None or found["metadata"].get("annotations", {}).get(PRESENT) != due.pem:
        pending[name] = client.call("POST", REQUESTS, body=_request(due))["metadata"]["name"]
        return ""
    # A refused request is made again when Kubernetes has deleted it, after an hour.
    for condition in found.get("status", {}).get("conditions") or []:
        if condition["type"] in ("Denied", "Failed"):
            raise Failure(f"the request {pending[name]} was refused: {condition.get('message', '')}")
    if signed := found.get("status", {}).get("certificate"):
        request_name, pem = pending.pop(name), base64.b64decode(signed).decode()
        if reason := certificates.why_unfit(due, pem):
            raise Failure(f"the answer to the request {request_name} is wrong: {reason}")
        return pem
    created = datetime.strptime(found["metadata"]["creationTimestamp"], RFC3339).replace(tzinfo=timezone.utc)
    if x509.now() - created > _OVERDUE:
        raise Failure(f"nobody signs the request {pending[name]}; see `journalctl -t {JOB}` on the control planes")
    return ""


def _request(due: Due) -> Object:
    return {
        "metadata": {"generateName": f"{NAME}-", "annotations": {PRESENT: due.pem}},
        "spec": {
            "signerName": SIGNER,
            "request": base64.b64encode(due.request().encode()).decode(),
            "usages": ["digital signature", *(f"{usage} auth" for usage in due.wanted.usages)],
        },
    }
