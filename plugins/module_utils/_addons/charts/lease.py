"""Lets one run at a time change the releases. Its holder knows that a pending revision of ours is a dead run's."""

from __future__ import annotations

import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..._base.errors import Failure
from ..._base.timeouts import stretched
from ..._k8s.client import Access, Client, Object, Refused

# A Lease that has not been renewed for this long belongs to a run that was killed.
DURATION_SECONDS = 20
NAME = "boatyard-charts"

_FOLDER = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_PATH = f"{_FOLDER}/{NAME}"


@contextmanager
def holding(access: Access, timeout: float) -> Iterator[None]:
    """Waits up to `timeout` seconds for a run that is alive."""
    client, ended = Client(access), threading.Event()
    uid = _acquire(client, f"{socket.gethostname()}_{uuid.uuid4()}", stretched(timeout))["metadata"]["uid"]
    renewer = threading.Thread(target=_renew, args=(Client(access, attempts=1), uid, ended), daemon=True)
    renewer.start()
    try:
        yield
    finally:
        ended.set()
        renewer.join()
        with suppress(Failure):
            client.delete(_PATH, body={"preconditions": {"uid": uid}})


def _acquire(client: Client, holder: str, timeout: float) -> Object:
    """Expiry is judged by watching the Lease, so the hosts' clocks need not agree."""
    wanted = {"metadata": {"name": NAME}, "spec": {"holderIdentity": holder, "leaseDurationSeconds": DURATION_SECONDS}}
    started = changed_at = time.monotonic()
    seen = ""
    while True:
        found = client.get(_PATH)
        try:
            if found is None:
                return client.call("POST", _FOLDER, body=wanted)
            if found["metadata"]["resourceVersion"] != seen:
                if seen and time.monotonic() - started > timeout:
                    host = found["spec"].get("holderIdentity", "").rpartition("_")[0]
                    raise Failure(f"another run is changing the Helm releases, on {host}; run again when it has ended")
                seen, changed_at = found["metadata"]["resourceVersion"], time.monotonic()
            elif time.monotonic() - changed_at > found["spec"].get("leaseDurationSeconds", 0):
                client.delete(_PATH, body={"preconditions": {"resourceVersion": seen}})
                continue
        except Refused as error:
            if error.status != 409:
                raise
        time.sleep(0.5)


def _renew(client: Client, uid: str, ended: threading.Event) -> None:
    while not ended.wait(DURATION_SECONDS / 5):
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime()) + f".{time.time_ns() // 1000 % 10**6:06d}Z"
        # The uid makes the server refuse the patch if the Lease has become another run's.
        with suppress(Failure):
            client.patch(_PATH, "merge-patch+json", {"metadata": {"uid": uid}, "spec": {"renewTime": now}})
