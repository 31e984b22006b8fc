"""The objects of a release's manifest, and how they are doing in the cluster."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from ..._base import yaml_documents
from ..._base.errors import InvalidInput
from ..._k8s import kinds
from ..._k8s.apply import DependencyNotReady, Objects, obstacles
from ..._k8s.client import Object
from ..._k8s.kinds import Identity

Manifest = dict[Identity, Object]

# These go away by themselves when they have finished.
_TRANSIENT = (("batch", "Job"), ("", "Pod"))
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


@cache
def parse(text: str, namespace: str) -> Manifest:
    found = {}
    for item in _objects_in(text):
        named = kinds.identity(item)
        place = "" if kinds.is_cluster_wide(named) else named.namespace or namespace
        found[named._replace(namespace=place)] = item
    return found


def _objects_in(text: str) -> Iterator[Object]:
    for part in re.split(r"^---$", text, flags=re.M):
        # Helm's parser takes a few things that ours refuses. Such an object is installed, but not watched.
        with suppress(InvalidInput):
            for document in yaml_documents.documents_in_text(part, numbers=False):
                is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List")
                yield from filter(_is_named, document.get("items") or [document] if is_list else [document])


def _is_named(item: object) -> bool:
    return isinstance(item, dict) and {"apiVersion", "kind"} <= item.keys() and "name" in (item.get("metadata") or {})


def differences(before: Manifest, after: Manifest) -> list[str]:
    """Names the objects, and shows none: a secret value may be in any of them."""
    return [
        *(f"create {named}" for named in after if named not in before),
        *(f"update {named}" for named, item in after.items() if before.get(named, item) != item),
        *(f"delete {named}" for named, item in before.items() if named not in after and not _is_kept(item)),
    ]


def holding_data(manifest: Manifest) -> list[str]:
    """Names the objects that an uninstall would delete with all that others have put in them."""
    return [str(named) for named, item in manifest.items() if named.holds_data and not _is_kept(item)]


def _is_kept(item: Object) -> bool:
    return (item["metadata"].get("annotations") or {}).get("helm.sh/resource-policy") == "keep"


def missing(api: Objects, manifest: Manifest) -> list[str]:
    found = []
    for named in manifest:
        with suppress(DependencyNotReady):
            if named.type not in _TRANSIENT and api.find(named) is None:
                found.append(str(named))
    return found


def unready(api: Objects, manifest: Manifest) -> list[str]:
    """Describes each workload that lacks ready pods, with what keeps those from starting."""
    reasons = []
    for named in manifest:
        found = api.find(named) if named.group == "apps" and named.kind in _WORKLOADS else None
        if found is None:
            continue
        status = found.get("status", {})
        wanted = status.get("desiredNumberScheduled", found["spec"].get("replicas", 0))
        ready = status.get("numberReady", status.get("readyReplicas", 0))
        labels = found["spec"]["template"]["metadata"].get("labels", {})
        query = {"labelSelector": ",".join(f"{key}={value}" for key, value in labels.items())}
        pods = api.client.items(f"/api/v1/namespaces/{named.namespace}/pods", query)
        # A rollout that is stuck may still have all its former pods ready.
        is_behind = status.get("replicas", 0) > status.get("updatedReplicas", 0) and named.kind == "Deployment"
        if ready < wanted or is_behind:
            causes = list(dict.fromkeys(cause for pod in pods for cause in obstacles(pod["status"])))
            state = f"has {ready} of {wanted} pods ready" if ready < wanted else "has not finished its rollout"
            reasons.append(f"{named} {state}" + (f" ({'; '.join(causes[:3])})" if causes else ""))
    return reasons
