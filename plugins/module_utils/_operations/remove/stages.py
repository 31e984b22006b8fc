"""The stages that remove nodes from the cluster: drain them, remove their etcd members, delete their Nodes."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from ..._etcd import membership
from ..._etcd.client import members_from
from ..._host.files import Changes
from ..._k8s.client import Access, Client
from ..._kubelet.auth import shared_rbac
from ..._nodes.drain import drain


@dataclass(frozen=True)
class NodeRemoval:
    access: Access
    nodes: list[str] = field(default_factory=list)
    # The nodes' inventory names, under which kubelet_auth records their rights.
    hosts: list[str] = field(default_factory=list)
    # The peer URLs of the etcd members that leave (the dead ones first), and of those that stay.
    leaving: list[str] = field(default_factory=list)
    staying: list[str] = field(default_factory=list)
    timeout: float = 300
    force: bool = False


def drain_nodes(removal: NodeRemoval, changes: Changes) -> None:
    for node in removal.nodes:
        drain(Client(removal.access, attempts=1), node, removal.timeout, changes, force=removal.force)


def leave_etcd(removal: NodeRemoval, changes: Changes) -> None:
    for url in removal.leaving:
        members = members_from(removal.staying)
        # If no member answers, this one may still be in the cluster.
        if not members or any(peer.peer_url == url for peer in members):
            changes.act(f"remove the etcd member {url}", partial(membership.remove_member, url, removal.staying))


def delete_nodes(removal: NodeRemoval, changes: Changes) -> None:
    client = Client(removal.access)
    for host in removal.hosts:
        shared_rbac.converge(client, host, [], changes)
    for node in removal.nodes:
        if client.get(path := f"/api/v1/nodes/{node}"):
            changes.act(f"delete Node {node}", partial(client.delete, path))


STAGES = {"drain": drain_nodes, "etcd": leave_etcd, "forget": delete_nodes}
