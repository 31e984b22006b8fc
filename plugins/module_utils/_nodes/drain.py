"""Drains a node within its pods' disruption budgets, and uncordons it again."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from .._base.errors import Failure, some
from .._host.files import Changes
from .._host.waiting import wait_until
from .._k8s.client import Client, Object, Refused, Unreachable
from .._k8s.kinds import name_of
from .nodes import ANNOTATION as MANAGED
from .nodes import ready_condition

# This annotation is set with the cordon, so that a later run can tell our cordon from an operator's.
CORDONED = "boatyard.kube/cordoned"
_CORDON_TAINT = "node.kubernetes.io/unschedulable"
_CONTROLLERS_LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager"
_CONTROLLERS_SECONDS = 90


def drain(client: Client, node: str, timeout: float, changes: Changes, *, force: bool = False) -> None:
    """Cordons and drains. Give it a client of one attempt, or each eviction that a budget refuses is retried."""
    found = client.get(f"/api/v1/nodes/{node}")
    if found is None:
        return
    pods = to_evict(client, node)
    if not force:
        refuse_unowned(node, pods)
    cordons = not found["spec"].get("unschedulable")
    if cordons:
        changes.note(f"cordon {node}")
        if not changes.check_mode:
            _patch(client, node, {"metadata": {"annotations": {CORDONED: "true"}}, "spec": {"unschedulable": True}})
            pods = to_evict(client, node)
    alive = _is_alive(found)
    pods = [pod for pod in pods if alive or not _is_terminating(pod)]
    if not pods:
        return
    changes.note(f"evict from {node}: {some([name_of(pod) for pod in pods], 20)}")
    if changes.check_mode:
        return
    if alive:
        _await_controllers(client, node, cordons)
    # A pod that tolerates the cordon may come back, and evicting its successors would never end.
    uids = {pod["metadata"]["uid"] for pod in pods}
    try:
        wait_until(lambda: _evict_remaining(client, node, uids), timeout)
    except Failure as error:
        raise Failure(f"{node} is cordoned but not drained: {error}") from error


def uncordon(client: Client, node: str, changes: Changes) -> None:
    """Lifts a cordon only if `drain` has set it."""
    found = client.get(f"/api/v1/nodes/{node}")
    if found is None or not is_cordoned_by_us(found):
        return
    changes.note(f"uncordon {node}")
    if not changes.check_mode:
        by_inventory = json.loads(found["metadata"]["annotations"].get(MANAGED, "{}")).get("unschedulable")
        spec = {} if by_inventory else {"unschedulable": None}
        _patch(client, node, {"metadata": {"annotations": {CORDONED: None}}, "spec": spec})


def is_cordoned_by_us(node: Object) -> bool:
    return CORDONED in node["metadata"].get("annotations", {})


def to_evict(client: Client, node: str) -> list[Object]:
    return [pod for pod in client.items("/api/v1/pods", {"fieldSelector": f"spec.nodeName={node}"}) if must_leave(pod)]


def must_leave(pod: Object) -> bool:
    mirror = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
    ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not (mirror or ended or _controller(pod) == "DaemonSet")


def refuse_unowned(node: str, pods: list[Object]) -> None:
    unowned = [name_of(pod) for pod in pods if not _controller(pod) and not _is_terminating(pod)]
    if unowned:
        raise Failure(
            f"{node} runs pods that no controller would start again: {some(unowned, 20)}. "
            "Delete them, or force the drain and lose them"
        )


def selects(selector: Object | None, labels: Mapping[str, str]) -> bool:
    if selector is None:
        return False
    for rule in selector.get("matchExpressions", []):
        about_values = rule["operator"] in ("In", "NotIn")
        present = labels.get(rule["key"]) in rule.get("values", []) if about_values else rule["key"] in labels
        if present != (rule["operator"] in ("In", "Exists")):
            return False
    return all(labels.get(key) == value for key, value in selector.get("matchLabels", {}).items())


def _await_controllers(client: Client, node: str, just_cordoned: bool) -> None:
    """Waits for a restarted controller manager to get its lease. Until then, Services would keep evicted pods."""

    def untainted() -> list[str]:
        taints = (client.get(f"/api/v1/nodes/{node}") or {}).get("spec", {}).get("taints", [])
        return [] if any(taint["key"] == _CORDON_TAINT for taint in taints) else ["the cordon has no taint yet"]

    # A cluster whose controller manager is gone must still be able to drain.
    with suppress(Failure):
        # The taint of an earlier cordon says nothing about the present.
        if not just_cordoned and (lease := client.get(_CONTROLLERS_LEASE)):
            wait_until(lambda: ["not renewed"] * (client.get(_CONTROLLERS_LEASE) == lease), _CONTROLLERS_SECONDS)
        wait_until(untainted, _CONTROLLERS_SECONDS)


def _evict_remaining(client: Client, node: str, uids: set[str]) -> list[str]:
    try:
        # A node that has just died still counts as Ready for most of a minute.
        alive = _is_alive(client.get(f"/api/v1/nodes/{node}"))
        pods = [pod for pod in to_evict(client, node) if pod["metadata"]["uid"] in uids]
        return [
            f"pod {name_of(pod)} is still terminating" if _is_terminating(pod) else _evict(client, pod)
            for pod in pods
            if alive or not _is_terminating(pod)
        ]
    except Unreachable as error:
        return [str(error)]


def _evict(client: Client, pod: Object) -> str:
    """Returns why the pod may still be there."""
    metadata = pod["metadata"]
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        # A StatefulSet reuses the name on another node.
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction"
    try:
        client.call("POST", path, body=eviction)
    except Refused as error:
        return f"pod {name_of(pod)} cannot be evicted: {error}"
    except Unreachable as error:
        # The client reports a budget's 429 like any other answer that is worth a retry.
        budgets = _budgets(client, pod) if "disruption budget" in str(error) else []
        if budgets:
            return f"pod {name_of(pod)} is held by {' and '.join(budgets)}: add replicas or room, or relax the budget"
        return f"pod {name_of(pod)} cannot be evicted: {error}"
    return f"pod {name_of(pod)} is still terminating"


def _budgets(client: Client, pod: Object) -> list[str]:
    path = f"/apis/policy/v1/namespaces/{pod['metadata']['namespace']}/poddisruptionbudgets"
    return [
        f"PodDisruptionBudget {name_of(budget)} (needs {budget['status'].get('desiredHealthy', 0)} healthy pods, "
        f"has {budget['status'].get('currentHealthy', 0)})"
        for budget in client.items(path)
        if selects(budget["spec"].get("selector"), pod["metadata"].get("labels", {}))
    ]


def _patch(client: Client, node: str, patch: Object) -> None:
    client.patch(f"/api/v1/nodes/{node}", "merge-patch+json", patch)


def _controller(pod: Object) -> str:
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", []) if owner.get("controller")), "")


def _is_alive(node: Object | None) -> bool:
    """Tells whether the kubelet reports. Only it can confirm a pod's end, so a dead node's pods are not awaited."""
    return node is not None and ready_condition(node).get("status") in ("True", "False")


def _is_terminating(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"]
