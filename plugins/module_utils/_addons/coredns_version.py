"""Keeps CoreDNS at the version that the cluster runs, where the inventory names none."""

from __future__ import annotations

import copy
from contextlib import suppress

from .._base.errors import InvalidInput
from .._base.versions import Version, version
from .._k8s.client import Client, Object

_DEPLOYMENT = "/apis/apps/v1/namespaces/kube-system/deployments/coredns"
_PODS = "/api/v1/namespaces/kube-system/pods"


def running(client: Client) -> Version | None:
    """Ready pods count before the Deployment, whose last rollout may have failed."""
    deployment = client.get(_DEPLOYMENT)
    if deployment is None:
        return None
    pods = client.items(_PODS, {"labelSelector": "k8s-app=kube-dns"})
    ready = [found for pod in pods if _is_ready(pod) and (found := _version_in(pod))]
    return max(ready, key=Version.order, default=_version_in(deployment["spec"]["template"]))


def kept(objects: list[Object], client: Client, oldest: str) -> list[Object]:
    """Returns the objects with the running version in CoreDNS's image, unless that is older than `oldest`."""
    found = running(client)
    if found is None or found < version(oldest):
        return objects
    return [_with_version(item, found) if _is_deployment(item) else item for item in objects]


def _is_deployment(item: Object) -> bool:
    metadata = item["metadata"]
    return (item["kind"], metadata.get("namespace"), metadata.get("name")) == ("Deployment", "kube-system", "coredns")


def _with_version(deployment: Object, release: Version) -> Object:
    changed = copy.deepcopy(deployment)
    container = changed["spec"]["template"]["spec"]["containers"][0]
    container["image"] = f"{container['image'].rpartition(':')[0]}:v{release}"
    return changed


def _is_ready(pod: Object) -> bool:
    conditions = pod.get("status", {}).get("conditions") or []
    return any((entry["type"], entry["status"]) == ("Ready", "True") for entry in conditions)


def _version_in(pod: Object) -> Version | None:
    """Another image than upstream's may have tags that upstream lacks, so it gives no version."""
    for container in pod["spec"]["containers"]:
        with suppress(InvalidInput):
            return version(container["image"].rpartition("/coredns/coredns:")[2])
    return None
