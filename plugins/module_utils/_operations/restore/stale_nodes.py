"""Removes the Nodes of lost machines from a restored cluster, so that new nodes get their pods and pod ranges."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..._host.files import Changes
from ..._k8s.client import Access, Client, Object
from ..._nodes.nodes import ANNOTATION
from ..backup.volumes import HOSTNAME_LABEL

KEEP, RENEW, REMOVE = "keep", "renew", "remove"
_AT_ONCE = {"gracePeriodSeconds": "0"}
_AWAITED = {
    "type": "Ready",
    "status": "Unknown",
    "reason": "Restored",
    "message": "the kubelet of the new host has not reported yet",
}


@dataclass(frozen=True)
class NodeNames:
    access: Access
    # Node names from the inventory. `living` hosts have a kubelet or were not reached; `empty` hosts have none.
    living: list[str]
    empty: list[str]
    # Whether the nodes that joined by themselves may still be there.
    in_place: bool


def action_for(node: Object, node_names: NodeNames) -> str:
    name = node["metadata"]["name"]
    if name in node_names.living:
        return KEEP
    if name in node_names.empty:
        # The new host inherits the labels, taints and pods. A Node with a providerID goes, since that cannot change.
        return REMOVE if node.get("spec", {}).get("providerID") else RENEW
    from_inventory = ANNOTATION in node["metadata"].get("annotations", {})
    return KEEP if node_names.in_place and not from_inventory else REMOVE


def clear(node_names: NodeNames, changes: Changes) -> list[str]:
    """Removes or renews the stale Nodes. Returns the names and hostname labels of those that are kept as they are."""
    client = Client(node_names.access)
    kept = []
    for node in list(client.items("/api/v1/nodes")):
        name, chosen = node["metadata"]["name"], action_for(node, node_names)
        if chosen == KEEP:
            kept += [name, node["metadata"].get("labels", {}).get(HOSTNAME_LABEL, name)]
        elif chosen == REMOVE:
            changes.act(f"delete Node {name} with its pods", partial(_remove, client, name))
        elif chosen == RENEW:
            status = {"status": {"addresses": None, "conditions": [_AWAITED]}}
            renew = partial(client.patch, f"/api/v1/nodes/{name}/status", "merge-patch+json", status)
            changes.act(f"clear the status of Node {name}", renew)
    return kept


def _remove(client: Client, name: str) -> None:
    """Deletes the Node last, so that the next run finds what a killed run left."""
    for pod in list(client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={name}"})):
        client.delete(f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}", _AT_ONCE)
    client.delete(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}", _AT_ONCE)
    client.delete(f"/apis/storage.k8s.io/v1/csinodes/{name}", _AT_ONCE)
    # The finalizers are dropped, because their controllers cannot run before there are nodes.
    client.patch(f"/api/v1/nodes/{name}", "merge-patch+json", {"metadata": {"finalizers": None}})
    client.delete(f"/api/v1/nodes/{name}", _AT_ONCE)
