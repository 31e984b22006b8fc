"""Takes the machines that are gone out of a restored cluster, so that their pods and ranges go to the new ones."""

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
    # The inventory's node names: of hosts that have their kubelet or were not reached, and of empty hosts.
    living: list[str]
    empty: list[str]
    # Whether the nodes that joined by themselves may still be there.
    in_place: bool


def fate(node: Object, node_names: NodeNames) -> str:
    name = node["metadata"]["name"]
    if name in node_names.living:
        return KEEP
    if name in node_names.empty:
        # The new host inherits the labels, taints and pods. A provider's id cannot be changed.
        return REMOVE if node.get("spec", {}).get("providerID") else RENEW
    from_inventory = ANNOTATION in node["metadata"].get("annotations", {})
    return KEEP if node_names.in_place and not from_inventory else REMOVE


def clear(node_names: NodeNames, changes: Changes) -> list[str]:
    """Returns the names that kept Nodes go by, which are those whose machines may have lived on."""
    client = Client(node_names.access)
    kept = []
    for node in list(client.items("/api/v1/nodes")):
        name, chosen = node["metadata"]["name"], fate(node, node_names)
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
    """The Node goes last, so that the next run finds what a killed one left."""
    for pod in list(client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={name}"})):
        client.delete(f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}", _AT_ONCE)
    client.delete(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}", _AT_ONCE)
    client.delete(f"/apis/storage.k8s.io/v1/csinodes/{name}", _AT_ONCE)
    # Their controllers cannot run before there are nodes.
    client.patch(f"/api/v1/nodes/{name}", "merge-patch+json", {"metadata": {"finalizers": None}})
    client.delete(f"/api/v1/nodes/{name}", _AT_ONCE)
