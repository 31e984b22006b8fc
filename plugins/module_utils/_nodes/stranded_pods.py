"""Pods that have outlived their Node, and keep addresses of a range that its successor was not given."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable
from functools import partial

from .._base.errors import some
from .._host.files import Changes
from .._k8s.client import Client, Object


def of(client: Client, node: Object) -> list[Object]:
    pods = client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={node['metadata']['name']}"})
    return [pod for pod in pods if is_stranded(pod, node)]


def is_stranded(pod: Object, node: Object) -> bool:
    """A younger pod with such an address has it from a network of the user's."""
    ranges = [ipaddress.ip_network(cidr) for cidr in node["spec"].get("podCIDRs", [])]
    metadata, status = pod["metadata"], pod.get("status", {})
    if pod["spec"].get("hostNetwork") or metadata.get("deletionTimestamp") or status.get("phase") != "Running":
        return False
    if not (ranges and status.get("podIP")) or metadata["creationTimestamp"] >= node["metadata"]["creationTimestamp"]:
        return False
    return not any(ipaddress.ip_address(status["podIP"]) in cidr for cidr in ranges)


def name_of(pod: Object) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def replace_owned(client: Client, node: Object, changes: Changes, warn: Callable[[str], None]) -> bool:
    """Deletes those that a controller makes again. Returns whether none is left."""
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
