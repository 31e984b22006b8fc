"""Lets one control plane at a time restart its components, and its API server only while another one serves."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from ..._base import addresses
from ..._base.errors import Failure
from ..._host import health
from ..._host.health import Health
from ..._k8s.client import Client, Object, Refused
from .config import NAME, Config

# The holder cannot renew the Lease while its API server restarts, so it lasts longer than all restarts do.
DURATION_SECONDS = 900

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_LEASE = f"{_LEASES}/{NAME}"
_ENDPOINTS = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
_MICROTIME = "%Y-%m-%dT%H:%M:%S.%fZ"


@contextmanager
def taking(config: Config) -> Iterator[bool]:
    """Yields whether it is this host's turn. It does not wait, since the next round asks again."""
    lease = _acquire(Client(config.servers[0], attempts=1), config.node_name)
    try:
        yield lease is not None
    finally:
        if lease:
            with suppress(Failure):
                unchanged = {"resourceVersion": lease["metadata"]["resourceVersion"]}
                Client(config.servers[0]).delete(_LEASE, body={"preconditions": unchanged})


def _acquire(client: Client, holder: str) -> Object | None:
    now, found = datetime.now(timezone.utc), client.get(_LEASE)
    spec = {"holderIdentity": holder, "leaseDurationSeconds": DURATION_SECONDS, "renewTime": now.strftime(_MICROTIME)}
    try:
        if found is None:
            return client.call("POST", _LEASES, body={"metadata": {"name": NAME}, "spec": spec})
        taken = datetime.strptime(found["spec"]["renewTime"], _MICROTIME).replace(tzinfo=timezone.utc)
        if found["spec"]["holderIdentity"] == holder or abs(now - taken) > timedelta(seconds=DURATION_SECONDS):
            return client.call("PUT", _LEASE, body={**found, "spec": spec})
    except Refused as error:
        if error.status != 409:
            raise
    return None


def another_api_server_is_ready(config: Config) -> bool:
    """The API servers list themselves as the endpoints of the Service `kubernetes`."""
    access = config.servers[0]
    listed = Client(access, attempts=1).get(_ENDPOINTS) or {}
    others = {ip for endpoint in listed.get("endpoints") or [] for ip in endpoint["addresses"]} - {config.api_address}
    check = Health(cert_file=access.cert_file, key_file=access.key_file)
    urls = (f"https://{addresses.host_port(ip, listed['ports'][0]['port'])}/readyz" for ip in sorted(others))
    return any(health.is_healthy(replace(check, url=url)) for url in urls)
