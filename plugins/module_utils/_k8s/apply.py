"""Applies objects server-side, and reports a change only when the server made one."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from .._base import codec
from .._base.errors import Failure
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._host.waiting import wait_unless_checking
from .client import Access, Client, Object, Refused, Unreachable, connect
from .kinds import Identity, identity

ADDON_ANNOTATION = "boatyard.kube/addon"
MODE_LABEL = "addonmanager.kubernetes.io/mode"
MODES = ("Reconcile", "EnsureExists")
MANAGER = "boatyard"

# These parts of the server's error cannot be a Secret's data.
_HARMLESS = (
    r'namespaces "[a-z0-9-]+" not found|field is immutable|field not declared in schema|failed calling webhook'
    r"|denied the request|exceeded quota|is being terminated|\b(?:Required|Invalid) value|Too long"
)


@dataclass(frozen=True)
class Manifests:
    access: Access
    present: list[Object] = field(default_factory=list)
    # These objects are removed if this collection applied them.
    absent: list[Object] = field(default_factory=list)
    # Each Deployment gets this many seconds to have a ready pod of its current revision. 0 skips the wait.
    timeout: float = 0


class DependencyNotReady(Failure):
    """The object needs something that may still come: its kind, its namespace, or a webhook's server."""


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module manifests."""
    converge(codec.loads(Manifests, call.params["spec"]), call.changes)
    return call.changes.result()


def converge(manifests: Manifests, changes: Changes) -> None:
    client = connect(manifests.access, changes.check_mode)
    if client is None:
        changes.unfinished = True
        for wanted in manifests.present:
            report(None, wanted, changes)
        return
    objects = Objects(client)
    for wanted in manifests.present:
        before = objects.get(wanted)
        try:
            report(before, objects.apply(wanted, before, changes.check_mode), changes)
        except DependencyNotReady:
            # A dry run cannot create the namespace that an earlier object would have.
            if not changes.check_mode:
                raise
            report(before, wanted, changes)
    for unwanted in manifests.absent:
        if (found := objects.get(unwanted)) and is_ours(found):
            objects.delete(found, changes)
    objects.await_deployments(manifests.present, manifests.timeout, changes)


class Objects:
    """A cluster's objects of any kind."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._resources: dict[str, list[Object]] = {}

    def rediscover(self) -> None:
        self._resources.clear()

    def get(self, wanted: Object) -> Object | None:
        path = self._path(wanted["apiVersion"], identity(wanted))
        return self.client.get(path) if path else None

    def find(self, named: Identity) -> Object | None:
        """Returns the object in whichever API version the cluster serves now."""
        served = (self.client.get(f"/apis/{named.group}") or {}).get("versions", []) if named.group else []
        for version in [entry["groupVersion"] for entry in served] if named.group else ["v1"]:
            if path := self._path(version, named):
                return self.client.get(path)
        return None

    def apply(self, wanted: Object, before: Object | None, dry_run: bool) -> Object:
        if before and not is_reconciled(wanted):
            return before
        named = identity(wanted)
        path = self._path(wanted["apiVersion"], named)
        if not path:
            error = Failure if named.built_in else DependencyNotReady
            raise error(f"{named}: the cluster has no kind {named.kind} in {wanted['apiVersion']}")
        query = {"fieldManager": MANAGER, "force": "true", **({"dryRun": "All"} if dry_run else {})}
        try:
            return self.client.patch(path, "apply-patch+yaml", wanted, query)
        except (Refused, Unreachable) as error:
            if isinstance(error, Unreachable):
                # The server also answers 500 to a field that it does not know. This request fails if it is really down.
                self.client.get("/version")
            raise _refusal(named, error, str(error).partition(f"{path}: ")[2]) from None

    def delete(self, found: Object, changes: Changes) -> None:
        # Without the policy, a Job's pods would stay.
        options = {"propagationPolicy": "Background", "preconditions": {"uid": found["metadata"]["uid"]}}
        if not found["metadata"].get("deletionTimestamp"):
            path = self._path(found["apiVersion"], identity(found))
            changes.act(f"delete {identity(found)}", partial(self.client.delete, path, body=options))

    def await_deployments(self, among: list[Object], timeout: float, changes: Changes) -> None:
        deployments = [wanted for wanted in among if identity(wanted).type == ("apps", "Deployment")]
        if timeout:
            wait_unless_checking(partial(self._unavailable, deployments), timeout, changes)

    def _unavailable(self, deployments: list[Object]) -> list[str]:
        return [cause for wanted in deployments for cause in _unavailable(self.client, self.get(wanted))]

    def _path(self, version: str, named: Identity) -> str:
        """Returns the object's API path, or "" if its kind is not served."""
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if root not in self._resources:
            try:
                self._resources[root] = (self.client.get(root) or {}).get("resources", [])
            except Unreachable:
                self.client.get("/version")
                raise DependencyNotReady(f"{named}: the server behind {version} does not answer") from None
        for resource in self._resources[root]:
            if resource["kind"] == named.kind and "/" not in resource["name"]:
                scope = f"/namespaces/{quote(named.namespace or 'default')}" if resource["namespaced"] else ""
                return f"{root}{scope}/{resource['name']}/{quote(named.name, safe='')}"
        return ""


def is_reconciled(found: Object) -> bool:
    return bool(found["metadata"].get("labels", {}).get(MODE_LABEL) != "EnsureExists")


def is_ours(found: Object) -> bool:
    return any(entry.get("manager") == MANAGER for entry in found["metadata"].get("managedFields", []))


def differs(before: Object | None, after: Object) -> bool:
    return before is None or _settings(before) != _settings(after)


def report(before: Object | None, after: Object, changes: Changes) -> None:
    if differs(before, after):
        secret = after["kind"].lower() == "secret"
        old = "" if before is None else "(secret)\n" if secret else codec.document(_settings(before))
        changes.show(str(identity(after)), old, "(new secret)\n" if secret else codec.document(_settings(after)))


def _refusal(named: Identity, error: Failure, reason: str) -> Failure:
    status = error.status if isinstance(error, Refused) else 500
    lacks = re.search(r"failed calling webhook|conversion webhook" if status == 500 else r"not found|was found", reason)
    early = status == 404 or (status in (403, 500) and lacks)
    if named.kind == "Secret":
        harmless = dict.fromkeys(re.findall(_HARMLESS, reason))
        reason = ", ".join([f"status {status}", *harmless]) + " (the rest may quote its data, and is left out)"
    return (DependencyNotReady if early else Failure)(f"{named} is refused: {reason}")


def _settings(found: Object) -> Object:
    """Returns the object without what the server and its controllers write."""
    metadata = found["metadata"]
    annotations = {k: v for k, v in metadata.get("annotations", {}).items() if k != "deployment.kubernetes.io/revision"}
    ties = {key: metadata[key] for key in ("finalizers", "ownerReferences") if key in metadata}
    rest = {key: value for key, value in found.items() if key not in ("metadata", "status")}
    return {**rest, **ties, "labels": metadata.get("labels", {}), "annotations": annotations}


def _unavailable(client: Client, deployment: Object | None) -> list[str]:
    if deployment is None or not deployment["spec"]["replicas"] or deployment["spec"].get("paused"):
        return []
    status, metadata = deployment.get("status", {}), deployment["metadata"]
    older = status.get("replicas", 0) - status.get("updatedReplicas", 0)
    if status.get("observedGeneration") == metadata["generation"] and status.get("availableReplicas", 0) > older:
        return []
    labels = deployment["spec"]["template"]["metadata"].get("labels", {})
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    pods = client.get(f"/api/v1/namespaces/{metadata['namespace']}/pods?{urlencode({'labelSelector': selector})}") or {}
    causes = dict.fromkeys(cause for pod in pods.get("items", []) for cause in obstacles(pod["status"]))
    refused = [c.get("message", "") for c in status.get("conditions", []) if c["type"] == "ReplicaFailure"]
    return [f"{identity(deployment)} has no ready pod", *refused, *causes]


def obstacles(status: Object) -> list[str]:
    waiting = [container["state"].get("waiting", {}) for container in status.get("containerStatuses", [])]
    unscheduled = [c for c in status.get("conditions", []) if c["type"] == "PodScheduled" and c["status"] != "True"]
    return [f"{entry.get('reason')}: {entry.get('message', '')}" for entry in waiting + unscheduled if entry]
