"""Keeps Node objects in step with the inventory, leaving alone the labels and taints that others set."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .._base import codec
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._host.waiting import wait_unless_checking
from .._k8s.client import Access, Client, Object, Refused, Unreachable, connect
from . import runtime_classes

# This annotation lists what the inventory set, so that what leaves the inventory can be removed again.
ANNOTATION = "boatyard.kube/managed"
_TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Node:
    name: str
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[dict[str, str]] = field(default_factory=list)
    unschedulable: bool = False


@dataclass(frozen=True)
class Nodes:
    access: Access
    nodes: list[Node]
    timeout: float


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module nodes."""
    wanted, changes = codec.loads(Nodes, call.params["spec"]), call.changes
    client = connect(wanted.access, changes.check_mode) if wanted.nodes else None
    if client:
        remaining = {node.name for node in wanted.nodes}
        wait_unless_checking(partial(_unregistered, client, remaining), wanted.timeout, changes)
    elif wanted.nodes:
        changes.unfinished = True
    labels = {node.name: _update(client, node, changes) for node in wanted.nodes}
    runtime_classes.converge(client, labels, changes, call.warn)
    return changes.result()


def addresses(access: Access) -> dict[str, str] | None:
    """Returns each Node's address, or None if the server does not answer. A Table is a hundredth of a full list."""
    try:
        table = Client(access, attempts=1).get("/api/v1/nodes", {"includeObject": "None"}, _TABLE) or {}
    except (Unreachable, Refused):
        return None
    column = [definition["name"] for definition in table["columnDefinitions"]].index("Internal-IP")
    return {row["cells"][0]: row["cells"][column] for row in table["rows"]}


def ready_condition(node: Object) -> Object:
    conditions = node.get("status", {}).get("conditions", [])
    return next((condition for condition in conditions if condition["type"] == "Ready"), {})


def patch_for(node: Node, found: Object) -> Object:
    """Returns the merge patch that makes `found` match `node`. It is empty if they match already."""
    metadata, spec = found.get("metadata", {}), found.get("spec", {})
    recorded = metadata.get("annotations", {}).get(ANNOTATION)
    managed = json.loads(recorded or "{}")
    labels, taints = metadata.get("labels", {}), spec.get("taints", [])

    label_patch: dict[str, str | None] = {k: None for k in managed.get("labels", []) if k in labels}
    label_patch.update(node.labels)
    label_patch = {key: value for key, value in label_patch.items() if labels.get(key) != value}
    ours = sorted(_identity(taint) for taint in node.taints)
    new_taints = [t for t in taints if _identity(t) not in [*ours, *managed.get("taints", [])]] + node.taints
    record = json.dumps({"labels": sorted(node.labels), "taints": ours, "unschedulable": node.unschedulable})

    metadata_patch: Object = {"labels": label_patch} if label_patch else {}
    spec_patch: Object = {}
    if record != recorded:
        metadata_patch["annotations"] = {ANNOTATION: record}
    if _comparable(new_taints) != _comparable(taints):
        spec_patch["taints"] = new_taints
    # A node that someone else cordoned stays cordoned.
    if (node.unschedulable or managed.get("unschedulable")) and spec.get("unschedulable", False) != node.unschedulable:
        spec_patch["unschedulable"] = node.unschedulable
    return {part: patch for part, patch in (("metadata", metadata_patch), ("spec", spec_patch)) if patch}


def _update(client: Client | None, node: Node, changes: Changes) -> dict[str, str]:
    """Returns the labels that the Node has afterwards, or would have without check mode."""
    path = f"/api/v1/nodes/{node.name}"
    for attempts_left in reversed(range(10)):
        found = (client.get(path) if client else None) or {}
        patch = patch_for(node, found)
        if not patch:
            break
        shown = codec.document(patch)
        if client and not changes.check_mode:
            # The list of taints is replaced whole, so a controller's write in between must be noticed.
            patch.setdefault("metadata", {})["resourceVersion"] = found["metadata"]["resourceVersion"]
            try:
                client.patch(path, "merge-patch+json", patch)
            except Refused as error:
                if error.status == 409 and attempts_left:
                    continue
                raise
        changes.show(f"Node {node.name}", "{}\n", shown)
        break
    labels = {**found.get("metadata", {}).get("labels", {}), **patch.get("metadata", {}).get("labels", {})}
    return {key: value for key, value in labels.items() if value is not None}


def _unregistered(client: Client, remaining: set[str]) -> list[str]:
    remaining -= {name for name in remaining if client.get(f"/api/v1/nodes/{name}")}
    return [
        f"the kubelet of {name} has not registered; see `journalctl -u kubelet` there" for name in sorted(remaining)
    ]


def _identity(taint: dict[str, str]) -> str:
    return f"{taint['key']}:{taint['effect']}"


def _comparable(taints: list[dict[str, str]]) -> list[tuple[str, str]]:
    return sorted((_identity(taint), taint.get("value", "")) for taint in taints)
