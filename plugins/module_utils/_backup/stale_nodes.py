"""Takes the machines that are gone out of a restored cluster, so that their pods and ranges go to the new ones."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from .._api.client import Access, Client, Object, Refused
from .._api.nodes import ANNOTATION
from .._host.files import Changes

KEEP, RENEW, REMOVE = "keep", "renew", "remove"
_AWAITED = {
    "type": "Ready",
    "status": "Unknown",
    "reason": "Restored",
    "message": "the kubelet of the new host has not reported yet",
}


@dataclass(frozen=True)
class Roster:
    access: Access
    # The inventory's node names: of hosts that have their kubelet or were not reached, and of empty hosts.
    living: list[str]
    empty: list[str]
    # Whether the nodes that joined by themselves may still be there.
    in_place: bool


def fate(node: Object, roster: Roster) -> str:
    name = node["metadata"]["name"]
    if name in roster.living:
        return KEEP
    if name in roster.empty:
        # The new host inherits the labels, taints and pods. A provider's id cannot be changed.
        return REMOVE if node.get("spec", {}).get("providerID") else RENEW
    from_inventory = ANNOTATION in node["metadata"].get("annotations", {})
    return KEEP if roster.in_place and not from_inventory else REMOVE


def clear(roster: Roster, changes: Changes) -> None:
    client = Client(roster.access)
    fates = {node["metadata"]["name"]: fate(node, roster) for node in client.items("/api/v1/nodes")}
    for name, chosen in fates.items():
        if chosen == REMOVE:
            changes.act(f"delete Node {name} with its pods", partial(_remove, client, name))
        elif chosen == RENEW:
            status = {"status": {"addresses": None, "conditions": [_AWAITED]}}
            renew = partial(client.patch, f"/api/v1/nodes/{name}/status", "merge-patch+json", status)
            changes.act(f"clear the status of Node {name}", renew)


def _remove(client: Client, name: str) -> None:
    """The Node goes last, so that the next run finds what a killed one left."""
    for pod in list(client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={name}"})):
        _delete(client, f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}")
    _delete(client, f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{name}")
    _delete(client, f"/apis/storage.k8s.io/v1/csinodes/{name}")
    # Their controllers cannot run before there are nodes.
    client.patch(f"/api/v1/nodes/{name}", "merge-patch+json", {"metadata": {"finalizers": None}})
    _delete(client, f"/api/v1/nodes/{name}")


def _delete(client: Client, path: str) -> None:
    try:
        client.call("DELETE", path, {"gracePeriodSeconds": "0"})
    except Refused as refusal:
        if refusal.status != 404:
            raise
