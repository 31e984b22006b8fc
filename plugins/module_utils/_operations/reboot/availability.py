"""Makes sure, on a host that is about to go down, that etcd and the API can do without it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Optional
from urllib.parse import urlsplit

from ..._base import addresses
from ..._base.errors import Failure, some
from ..._etcd import membership
from ..._etcd.client import members_from
from ..._host import health, systemd
from ..._host.facts import KEEPALIVED
from ..._host.files import Changes
from ..._host.waiting import wait_until
from ..._k8s.client import Access
from ..._nodes import virtual_address

# A member may miss a health check while etcd elects a leader.
PATIENCE_SECONDS, HANDOVER_SECONDS = 20, 30
# Kubernetes' clients ping a silent connection after this time, and only then notice that its address has moved.
PING_SECONDS = 30
_CONSENT = "set reboot_allow_api_downtime to accept that"


@dataclass(frozen=True)
class Peers:
    # These are the peer URLs of this host's etcd member, if it has one, and of all members that are known.
    etcd_url: str = ""
    etcd_urls: list[str] = field(default_factory=list)
    # This is set on a control plane.
    access: Optional[Access] = None
    # This maps each of the other control planes to its API server's URL, which is empty if the host was not reached.
    api_urls: dict[str, str] = field(default_factory=dict)
    virtual_address: str = ""
    allow_downtime: bool = False


def obstacles(peers: Peers) -> list[str]:
    return [*_of_etcd(peers), *_of_api(peers)]


def require(peers: Peers) -> None:
    try:
        wait_until(lambda: obstacles(peers), PATIENCE_SECONDS)
    except Failure as error:
        raise Failure(f"the host is not rebooted: {error}") from error


def hand_over_address(peers: Peers, changes: Changes) -> None:
    """Moves the virtual address while this host can still take it back."""
    if not (peers.access and peers.virtual_address and peers.api_urls):
        return
    port = urlsplit(peers.access.server).port or 443
    access = replace(peers.access, server=f"https://{addresses.host_port(peers.virtual_address, port)}")

    def unmet() -> list[str]:
        found = virtual_address.probe(access)
        is_moved = found.works and not found.is_held_here
        return [] if is_moved else [f"no other control plane serves on {found.address}, so this one is not rebooted"]

    def hand_over() -> None:
        # A keepalived that starts leaves the address to whoever has taken it meanwhile.
        systemd.control("restart", f"{KEEPALIVED}.service")
        wait_until(unmet, HANDOVER_SECONDS)

    if virtual_address.probe(access).is_held_here:
        changes.act(f"hand {peers.virtual_address} over to another control plane", hand_over)


def await_clients(peers: Peers, handed_over_at: float) -> None:
    """Waits until every kube-proxy can have left the former holder. Until then it would keep evicted endpoints."""
    if peers.virtual_address and peers.api_urls:
        time.sleep(min(max(handed_over_at + PING_SECONDS - time.time(), 0), PING_SECONDS))


def _of_etcd(peers: Peers) -> Iterator[str]:
    if not peers.etcd_url:
        return
    members = members_from(peers.etcd_urls)
    voters = sum(not peer.learner for peer in members)
    if not members:
        yield "no etcd member answers, so it is not known whether etcd can spare this one"
    elif voters <= 2 and not peers.allow_downtime:
        size = "one member" if voters == 1 else "two members"
        yield f"etcd has only {size}, so its quorum and the API are gone during the reboot; {_CONSENT}"
    else:
        try:
            membership.require_safe_restart(peers.etcd_url, members)
        except Failure as refusal:
            yield str(refusal)


def _of_api(peers: Peers) -> Iterator[str]:
    if not peers.access:
        return
    identity = peers.access.cert_file, peers.access.key_file
    ready = (health.is_healthy(health.Health(f"{url}/readyz", *identity)) for url in peers.api_urls.values() if url)
    if peers.api_urls and not any(ready):
        yield f"no other API server ({some(sorted(peers.api_urls))}) is ready to take over from this one"
    elif not peers.api_urls and not peers.allow_downtime:
        yield f"it is the only control plane, so the API is gone during the reboot; {_CONSENT}"
