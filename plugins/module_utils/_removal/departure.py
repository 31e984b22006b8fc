"""What the cluster must do for nodes that leave it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from .._api.client import Access, Client
from .._api.drain import drain
from .._etcd import membership
from .._etcd.client import members_from
from .._host.files import Changes
from .._kubelet_auth.holding import hold


@dataclass(frozen=True)
class Departure:
    access: Access
    nodes: list[str] = field(default_factory=list)
    # The inventory's names of them, which kubelet_auth lists its rights under.
    hosts: list[str] = field(default_factory=list)
    # Peer URLs: those that leave, the dead ones first, and those that stay.
    leaving: list[str] = field(default_factory=list)
    staying: list[str] = field(default_factory=list)
    timeout: float = 300
    force: bool = False


def drain_nodes(departure: Departure, changes: Changes) -> None:
    for node in departure.nodes:
        drain(Client(departure.access, attempts=1), node, departure.timeout, changes, force=departure.force)


def leave_etcd(departure: Departure, changes: Changes) -> None:
    for url in departure.leaving:
        members = members_from(departure.staying)
        # No answer is no proof that it has left.
        if not members or any(peer.peer_url == url for peer in members):
            changes.act(f"remove the etcd member {url}", partial(membership.expel, url, departure.staying))


def forget_nodes(departure: Departure, changes: Changes) -> None:
    client = Client(departure.access)
    for host in departure.hosts:
        hold(client, host, [], changes)
    for node in departure.nodes:
        if client.get(path := f"/api/v1/nodes/{node}"):
            changes.act(f"delete Node {node}", partial(client.call, "DELETE", path))


STAGES = {"drain": drain_nodes, "etcd": leave_etcd, "forget": forget_nodes}
