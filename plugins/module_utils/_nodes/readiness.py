"""Waits until nodes work after a change: they are Ready, their kubelets still report, and a pod starts on them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from .._base import codec
from .._base.errors import Warn
from .._base.formatting import RFC3339
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._host.waiting import wait_unless_checking
from .._k8s.client import Access, Client, Object, connect
from . import check_pod, stranded_pods
from .nodes import ready_condition

# This annotation gets `changed_at` once a pod has started, so each change is checked once, even after a killed run.
ANNOTATION = "boatyard.kube/pod-started-after"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


@dataclass(frozen=True)
class ExpectedNode:
    name: str
    # This is when the node's runtime, kubelet or network last changed, by the node's clock.
    changed_at: str
    # If this is empty, no check pod is started.
    sandbox_image: str


@dataclass(frozen=True)
class Readiness:
    access: Access
    nodes: list[ExpectedNode]
    timeout: float
    # This is when an API server last changed, in seconds since the epoch.
    api_changed_at: float
    # This collection runs the pod network, so pods get their addresses from their Node's ranges.
    own_network: bool


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module ready_nodes."""
    converge(codec.loads(Readiness, call.params["spec"]), call.changes, call.warn)
    return call.changes.result()


def converge(wanted: Readiness, changes: Changes, warn: Warn) -> None:
    client = connect(wanted.access, changes.check_mode) if wanted.nodes else None
    if client is None:
        changes.unfinished |= bool(wanted.nodes)
        return
    poller = _Poller(client, wanted)
    wait_unless_checking(poller.unmet, wanted.timeout, changes)
    due = [
        node
        for node in wanted.nodes
        if node.name in poller.ready
        and poller.ready[node.name]["metadata"].get("annotations", {}).get(ANNOTATION) != node.changed_at
    ]
    without_stranded_pods = {
        node.name
        for node in due
        if not wanted.own_network or stranded_pods.replace_owned(client, poller.ready[node.name], changes, warn)
    }
    if changes.check_mode:
        changes.unfinished |= bool(due)
        return
    images = {node.name: node.sandbox_image for node in due if node.sandbox_image}
    started = check_pod.start_on(client, images, wanted.timeout, warn)
    for node in due:
        if node.name in without_stranded_pods and (node.name in started or not node.sandbox_image):
            note = {"metadata": {"annotations": {ANNOTATION: node.changed_at}}}
            client.patch(f"/api/v1/nodes/{node.name}", "merge-patch+json", note)


def kubelet_wrote_at(found: Object) -> float:
    """Returns the time by the API server's clock. A lease's own renewTime is by the node's clock."""
    stamps = [entry["time"] for entry in found["metadata"].get("managedFields", []) if entry["manager"] == "kubelet"]
    return datetime.strptime(max(stamps), RFC3339).replace(tzinfo=timezone.utc).timestamp() if stamps else 0


class _Poller:
    def __init__(self, client: Client, wanted: Readiness) -> None:
        self._client, self._wanted = client, wanted
        self._first_versions: dict[str, str] = {}
        self.ready: dict[str, Object] = {}

    def unmet(self) -> list[str]:
        reasons = (self._reason(node.name) for node in self._wanted.nodes if node.name not in self.ready)
        return list(filter(None, reasons))

    def _reason(self, name: str) -> str:
        node = self._client.get(f"/api/v1/nodes/{name}")
        if node is None:
            return f"the kubelet of {name} has not registered; see `journalctl -u kubelet` there"
        if (condition := ready_condition(node)).get("status") != "True":
            return f"node {name} is not Ready: {condition.get('message', 'it reports nothing')}"
        if self._wanted.own_network and not node["spec"].get("podCIDRs"):
            return f"node {name} has no pod range; see `journalctl -u kube-controller-manager` on the control planes"
        # A new kubelet writes its Node at once, but its first lease up to 10 s later.
        if kubelet_wrote_at(node) < self._wanted.api_changed_at and not self._has_renewed_lease(name):
            return f"the kubelet of {name} has not reported since the API server changed; see `journalctl -u kubelet`"
        self.ready[name] = node
        return ""

    def _has_renewed_lease(self, name: str) -> bool:
        """Checks the lease, since a Node stays Ready for most of a minute after its kubelet is locked out."""
        lease = self._client.get(f"{_LEASES}/{name}")
        version = lease["metadata"]["resourceVersion"] if lease else ""
        # A lease that changes while it is watched is proof even if the clocks disagree.
        has_moved = self._first_versions.setdefault(name, version) != version
        return lease is not None and (has_moved or kubelet_wrote_at(lease) >= self._wanted.api_changed_at)
