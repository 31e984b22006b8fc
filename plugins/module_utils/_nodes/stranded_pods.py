"""Finds pods whose Node was deleted and registered again, and whose addresses are outside its new range."""

from __future__ import annotations

import ipaddress
from functools import partial

from .._base.errors import Warn, some
from .._host.files import Changes
from .._k8s.client import Client, Object
from .._k8s.kinds import name_of


def of(client: Client, node: Object) -> list[Object]:
    pods = client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={node['metadata']['name']}"})
    return [pod for pod in pods if is_stranded(pod, node)]


def is_stranded(pod: Object, node: Object) -> bool:
    """Only a pod older than its Node counts. A younger one has such an address from the user's own network."""
    ranges = [ipaddress.ip_network(cidr) for cidr in node["spec"].get("podCIDRs", [])]
    metadata, status = pod["metadata"], pod.get("status", {})
    if pod["spec"].get("hostNetwork") or metadata.get("deletionTimestamp") or status.get("phase") != "Running":
        return False
    if not (ranges and status.get("podIP")) or metadata["creationTimestamp"] >= node["metadata"]["creationTimestamp"]:
        return False
    return not any(ipaddress.ip_address(status["podIP"]) in cidr for cidr in ranges)


def replace_owned(client: Client, node: Object, changes: Changes, warn: Warn) -> bool:
    """Deletes the stranded pods that a controller will replace. Returns whether none is left."""
    kept = []
    for pod in of(client, node):
        metadata = pod["metadata"]
        if any(owner.get("controller") and owner["kind"] != "Node" for owner in metadata.get("ownerReferences", [])):
            path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
            changes.act(f"delete Pod {name_of(pod)}, whose address is gone", partial(client.delete, path))
        else:
            kept.append(name_of(pod))
    if kept:
        warn(
            f"the pods {some(kept)} have addresses of the former range of {node['metadata']['name']}, and cannot be "
            "reached. No controller would make them again, so they are yours to replace"
        )
    return not kept
