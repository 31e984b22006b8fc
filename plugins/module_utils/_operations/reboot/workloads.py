"""Notes on a Node which workloads had ready pods there, and tells which of them have not recovered since."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._base import codec
from ..._k8s.client import Client, Object

ANNOTATION, FORMAT = "boatyard.kube/workloads", 1
# Only of these controllers is it known how many pods they want and have.
_PATHS = {
    ("apps/v1", "ReplicaSet"): "/apis/apps/v1/namespaces/{}/replicasets/{}",
    ("apps/v1", "StatefulSet"): "/apis/apps/v1/namespaces/{}/statefulsets/{}",
    ("apps/v1", "DaemonSet"): "/apis/apps/v1/namespaces/{}/daemonsets/{}",
    ("v1", "ReplicationController"): "/api/v1/namespaces/{}/replicationcontrollers/{}",
}


@dataclass(frozen=True)
class Record:
    format: int = FORMAT
    # This maps each controller's path to how many ready pods it had in the whole cluster.
    ready: dict[str, int] = field(default_factory=dict)


def note(client: Client, node: str) -> None:
    """Adds to what an interrupted run has noted, since that may have evicted some of the pods."""
    ready = dict(_load(client, node).ready)
    for path in _controllers_of_ready_pods(client, node) - ready.keys():
        if controller := client.get(path):
            ready[path] = controller.get("status", {}).get("readyReplicas", 0)
    _annotate(client, node, codec.dumps(Record(FORMAT, ready)))


def lacking(client: Client, node: str) -> Iterator[str]:
    """A workload that was scaled down or deleted meanwhile is not waited for, and neither is one that was broken."""
    ready_here = _controllers_of_ready_pods(client, node)
    for path, before in sorted(_load(client, node).ready.items()):
        if not (controller := client.get(path)):
            continue
        metadata, status = controller["metadata"], controller.get("status", {})
        title = f"{controller['kind']} {metadata['namespace']}/{metadata['name']}"
        if controller["kind"] == "DaemonSet":
            if path not in ready_here and status.get("numberUnavailable"):
                yield f"{title} has no ready pod on {node}"
        elif (now := status.get("readyReplicas", 0)) < (wanted := min(before, controller["spec"]["replicas"])):
            yield f"{title} has {now} of {wanted} pods ready"


def forget(client: Client, node: str) -> None:
    _annotate(client, node, None)


def _controllers_of_ready_pods(client: Client, node: str) -> set[str]:
    return {
        path.format(pod["metadata"]["namespace"], owner["name"])
        for pod in client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={node}"})
        if _is_ready(pod)
        for owner in pod["metadata"].get("ownerReferences", [])
        if owner.get("controller") and (path := _PATHS.get((owner["apiVersion"], owner["kind"])))
    }


def _is_ready(pod: Object) -> bool:
    conditions = {entry["type"]: entry["status"] for entry in pod.get("status", {}).get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


def _load(client: Client, node: str) -> Record:
    text = client.call("GET", f"/api/v1/nodes/{node}")["metadata"].get("annotations", {}).get(ANNOTATION)
    subject = f"the annotation {ANNOTATION} of the node {node}"
    return codec.load_stored(Record, text, subject, FORMAT, "remove it, and run again") if text else Record()


def _annotate(client: Client, node: str, text: str | None) -> None:
    client.patch(f"/api/v1/nodes/{node}", "merge-patch+json", {"metadata": {"annotations": {ANNOTATION: text}}})
