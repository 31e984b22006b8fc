"""Applies objects server-side, and reports a change only when the server made one."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote, urlencode

from .._base import wire
from .._base.errors import Failure
from .._host.files import Changes
from .client import Access, Client, Object, Refused, connect, wait_until

MODE_LABEL = "addonmanager.kubernetes.io/mode"
MANAGER = "boatyard"


@dataclass(frozen=True)
class Manifests:
    access: Access
    present: list[Object] = field(default_factory=list)
    # Removed if this collection applied them.
    absent: list[Object] = field(default_factory=list)
    # How long to wait for each Deployment to have a pod of its current revision ready; 0 for not at all.
    timeout: float = 0


def converge(manifests: Manifests, changes: Changes) -> None:
    client = connect(manifests.access, changes.check_mode)
    if client is None:
        for wanted in manifests.present:
            changes.show(_title(wanted), "", _shown(wanted))
        return
    locator = _Locator(client)
    for wanted in manifests.present:
        _apply(client, locator.path(wanted), wanted, changes)
    for unwanted in manifests.absent:
        path = locator.path(unwanted)
        managers = (client.get(path) or {}).get("metadata", {}).get("managedFields", [])
        if any(entry["manager"] == MANAGER for entry in managers):
            changes.act(f"delete {_title(unwanted)}", partial(client.call, "DELETE", path))
    if manifests.timeout and not changes.check_mode:
        for wanted in manifests.present:
            if wanted["kind"] == "Deployment":
                wait_until(partial(_unavailable, client, locator.path(wanted)), manifests.timeout)


class _Locator:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._resources: dict[str, list[Object]] = {}

    def path(self, wanted: Object) -> str:
        version, metadata = wanted["apiVersion"], wanted["metadata"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if root not in self._resources:
            self._resources[root] = (self._client.get(root) or {}).get("resources", [])
        for resource in self._resources[root]:
            if resource["kind"] == wanted["kind"] and "/" not in resource["name"]:
                scope = f"/namespaces/{quote(metadata.get('namespace', 'default'))}" if resource["namespaced"] else ""
                return f"{root}{scope}/{resource['name']}/{quote(metadata['name'], safe='')}"
        raise Failure(f"the cluster has no kind {wanted['kind']} in {version}")


def _apply(client: Client, path: str, wanted: Object, changes: Changes) -> None:
    before = client.get(path)
    if before and wanted["metadata"].get("labels", {}).get(MODE_LABEL) == "EnsureExists":
        return
    query = {"fieldManager": MANAGER, "force": "true", **({"dryRun": "All"} if changes.check_mode else {})}
    try:
        after = client.patch(path, "apply-patch+yaml", wanted, query)
    except Refused as error:
        # A dry run cannot create the namespace that an earlier object would have.
        if not (changes.check_mode and error.status == 404):
            raise
        after = wanted
    if before is None or _settings(before) != _settings(after):
        changes.show(_title(wanted), _shown(before) if before else "", _shown(after))


def _settings(found: Object) -> Object:
    """An object without what the server and its controllers write."""
    metadata = found["metadata"]
    annotations = {k: v for k, v in metadata.get("annotations", {}).items() if k != "deployment.kubernetes.io/revision"}
    rest = {key: value for key, value in found.items() if key not in ("metadata", "status")}
    return {**rest, "labels": metadata.get("labels", {}), "annotations": annotations}


def _shown(found: Object) -> str:
    return "(secret)\n" if found["kind"] == "Secret" else wire.document(_settings(found))


def _title(wanted: Object) -> str:
    metadata = wanted["metadata"]
    return f"{wanted['kind']} " + "/".join(filter(None, [metadata.get("namespace"), metadata["name"]]))


def _unavailable(client: Client, path: str) -> list[str]:
    deployment = client.get(path)
    if deployment is None or not deployment["spec"]["replicas"]:
        return []
    status, metadata = deployment.get("status", {}), deployment["metadata"]
    older = status.get("replicas", 0) - status.get("updatedReplicas", 0)
    if status.get("observedGeneration") == metadata["generation"] and status.get("availableReplicas", 0) > older:
        return []
    selector = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())
    pods = client.get(f"/api/v1/namespaces/{metadata['namespace']}/pods?{urlencode({'labelSelector': selector})}") or {}
    causes = dict.fromkeys(cause for pod in pods.get("items", []) for cause in _obstacles(pod["status"]))
    return [f"{_title(deployment)} has no ready pod", *causes]


def _obstacles(status: Object) -> list[str]:
    waiting = [container["state"].get("waiting", {}) for container in status.get("containerStatuses", [])]
    unscheduled = [c for c in status.get("conditions", []) if c["type"] == "PodScheduled" and c["status"] != "True"]
    return [f"{entry.get('reason')}: {entry.get('message', '')}" for entry in waiting + unscheduled if entry]
