"""Pods read the cluster's CA when they start, so those that are older than a new CA must be replaced."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress

from ..._base.errors import Failure, some
from ..._base.formatting import stamp
from ..._host.files import Changes
from ..._host.waiting import wait_until
from ..._k8s.apply import MANAGER, is_ours
from ..._k8s.client import Client, Object
from .config_maps import ROOT_CA
from .request import Request

_WORKLOADS = ("Deployment", "DaemonSet", "StatefulSet")


def replace_older(client: Client, published: Mapping[str, str], request: Request, changes: Changes) -> list[str]:
    """Restarts our own addons, and on request every workload. Returns a message about the old pods that remain."""
    workloads: dict[str, Object] = {}
    rolling = {}
    for pod in _older(client, published):
        path = _workload_of(client, pod, workloads)
        if path and _can_roll(workloads[path]) and (request.roll_pods or is_ours(workloads[path])):
            rolling[pod["metadata"]["uid"]] = path
    if rolling:
        # Timestamps have whole seconds, and a new pod's must be later than the ConfigMap's.
        time.sleep(1)
    for path in sorted(set(rolling.values())):
        restarted = {"kubectl.kubernetes.io/restartedAt": stamp()}
        patch = {"spec": {"template": {"metadata": {"annotations": restarted}}}}
        client.patch(path, "merge-patch+json", patch, {"fieldManager": f"{MANAGER}-rotation"})
        changes.note(f"roll {workloads[path]['kind']} {_name(workloads[path])}")

    def unreplaced() -> list[str]:
        return [_name(pod) for pod in _older(client, published) if pod["metadata"]["uid"] in rolling]

    with suppress(Failure):
        wait_until(unreplaced, request.timeout)
    left = [_name(pod) for pod in _older(client, published)]
    remedy = (
        "Their workloads did not roll, or they have none" if request.roll_pods else "rotate_ca_roll_pods rolls them"
    )
    return [
        f"pods that started before the new CA was published: {some(left, 50)}. {remedy}; "
        "or replace them yourself, or add pods to rotate_ca_disregard"
    ] * bool(left)


def is_older(pod: Object, published: Mapping[str, str]) -> bool:
    metadata, spec = pod["metadata"], pod["spec"]
    volumes = spec.get("volumes") or []
    sources = [*volumes, *(source for volume in volumes for source in volume.get("projected", {}).get("sources") or [])]
    reads_ca = any(source.get("configMap", {}).get("name") == ROOT_CA for source in sources)
    started = spec.get("nodeName") and pod["status"].get("phase") not in ("Succeeded", "Failed")
    return bool(reads_ca and started and metadata["creationTimestamp"] <= published.get(metadata["namespace"], ""))


def _older(client: Client, published: Mapping[str, str]) -> list[Object]:
    return [pod for pod in client.items("/api/v1/pods") if is_older(pod, published)]


def _workload_of(client: Client, owned: Object, known: dict[str, Object]) -> str:
    metadata = owned["metadata"]
    owner = next((item for item in metadata.get("ownerReferences", []) if item.get("controller")), None)
    if owner is None or owner["apiVersion"] != "apps/v1":
        return ""
    path = f"/apis/apps/v1/namespaces/{metadata['namespace']}/{owner['kind'].lower()}s/{owner['name']}"
    if path not in known:
        known[path] = client.get(path) or {}
    if not known[path]:
        return ""
    return path if owner["kind"] in _WORKLOADS else _workload_of(client, known[path], known)


def _can_roll(workload: Object) -> bool:
    spec = workload["spec"]
    return not spec.get("paused") and spec.get("updateStrategy", {}).get("type") != "OnDelete"


def _name(found: Object) -> str:
    return f"{found['metadata']['namespace']}/{found['metadata']['name']}"
