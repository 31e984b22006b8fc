"""What the cluster must do for nodes that leave it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from ..._etcd import membership
from ..._etcd.client import members_from
from ..._host.files import Changes
from ..._k8s.client import Access, Client
from ..._kubelet.auth.shared_rbac import hold
from ..._nodes.drain import drain


@dataclass(frozen=True)
class NodeRemoval:
    access: Access
    nodes: list[str] = field(default_factory=list)
    # The inventory's names of them, which kubelet_auth lists its rights under.
    hosts: list[str] = field(default_factory=list)
    # Peer URLs: those that leave, the dead ones first, and those that stay.
    leaving: list[str] = field(default_factory=list)
    staying: list[str] = field(default_factory=list)
    timeout: float = 300
    force: bool = False


def drain_nodes(node_removal: NodeRemoval, changes: Changes) -> None:
    for node in node_removal.nodes:
        drain(Client(node_removal.access, attempts=1), node, node_removal.timeout, changes, force=node_removal.force)


def leave_etcd(node_removal: NodeRemoval, changes: Changes) -> None:
    for url in node_removal.leaving:
        members = members_from(node_removal.staying)
        # No answer is no proof that it has left.
        if not members or any(peer.peer_url == url for peer in members):
            changes.act(f"remove the etcd member {url}", partial(membership.expel, url, node_removal.staying))


def forget_nodes(node_removal: NodeRemoval, changes: Changes) -> None:
    client = Client(node_removal.access)
    for host in node_removal.hosts:
        hold(client, host, [], changes)
    for node in node_removal.nodes:
        if client.get(path := f"/api/v1/nodes/{node}"):
            changes.act(f"delete Node {node}", partial(client.call, "DELETE", path))


STAGES = {"drain": drain_nodes, "etcd": leave_etcd, "forget": forget_nodes}
