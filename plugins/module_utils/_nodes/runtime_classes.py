"""Keeps a RuntimeClass for each runtime handler that the label of some Node names.

The Nodes decide, and not the inventory, because they include the hosts outside a run and those from userdata.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from .._base.errors import Warn
from .._host.files import Changes
from .._k8s.apply import ADDON_ANNOTATION, Objects, report
from .._k8s.client import Client, Object

_LABEL_PREFIX = "runtime.boatyard.kube/"
_MANAGED_BY = {"app.kubernetes.io/managed-by": "boatyard.kube"}
_API_VERSION = "node.k8s.io/v1"
KIND = "RuntimeClass"
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"

Labels = Mapping[str, str]


def is_handler(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?", name))


def node_labels(handlers: Iterable[str]) -> dict[str, str]:
    return {f"{_LABEL_PREFIX}{handler}": "true" for handler in handlers}


def converge(client: Client | None, updated: Mapping[str, Labels], changes: Changes, warn: Warn) -> None:
    """`updated` has the labels of this run's Nodes, which check mode has not written."""
    if client is None:
        for handler in _handlers(updated.values()):
            report(None, _runtime_class(handler), changes)
        return
    listed = (client.get("/api/v1/nodes", accept=_METADATA_ONLY) or {}).get("items") or []
    labels = {node["metadata"]["name"]: node["metadata"].get("labels", {}) for node in listed}
    handlers, objects = _handlers({**labels, **updated}.values()), Objects(client)
    existing = {
        found["metadata"]["name"]: {**found, "apiVersion": _API_VERSION, "kind": KIND}
        for found in client.items(f"/apis/{_API_VERSION}/runtimeclasses")
    }
    for handler in handlers:
        found = existing.get(handler)
        if found is None or _is_ours(found):
            report(found, objects.apply(_runtime_class(handler), found, changes.check_mode), changes)
        elif difference := _difference(found, handler):
            warn(
                f"containerd_runtimes: the RuntimeClass {handler} is someone else's and stays as it is, but "
                f"{difference}; correct it, or delete it and run again"
            )
    for name, found in existing.items():
        if name not in handlers and _is_ours(found):
            objects.delete(found, changes)


def hand_over(objects: Objects, wanted: Iterable[Object], changes: Changes) -> None:
    """Deletes our class where one of `wanted` has its name, since the handler of a class cannot be changed."""
    for found in (objects.get(item) for item in wanted if item["kind"] == KIND and item["apiVersion"] == _API_VERSION):
        if found and _is_ours(found):
            objects.delete(found, changes)


def _handlers(labels_of_nodes: Iterable[Labels]) -> list[str]:
    keys = {key for labels in labels_of_nodes for key, value in labels.items() if value == "true"}
    return sorted(
        filter(is_handler, (key.removeprefix(_LABEL_PREFIX) for key in keys if key.startswith(_LABEL_PREFIX)))
    )


def _runtime_class(handler: str) -> Object:
    return {
        "apiVersion": _API_VERSION,
        "kind": KIND,
        "metadata": {"name": handler, "labels": _MANAGED_BY},
        "handler": handler,
        "scheduling": {"nodeSelector": node_labels([handler])},
    }


def _is_ours(found: Object) -> bool:
    # An addon that was copied from our class has our label too.
    is_addon = ADDON_ANNOTATION in found["metadata"].get("annotations", {})
    return not is_addon and _MANAGED_BY.items() <= found["metadata"].get("labels", {}).items()


def _difference(found: Object, handler: str) -> str:
    """Says what keeps someone else's class from doing the work of ours."""
    if found["handler"] != handler:
        return f"its pods run under the handler {found['handler']}"
    if not node_labels([handler]).items() <= found.get("scheduling", {}).get("nodeSelector", {}).items():
        return f"it does not select the nodes with the label {_LABEL_PREFIX}{handler}=true"
    return ""
