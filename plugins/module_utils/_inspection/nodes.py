"""Reads the Nodes of inspections."""

from __future__ import annotations

from collections.abc import Mapping

from .._api.client import Object
from .._api.nodes import ready_condition
from .._base.errors import InvalidInput
from .._base.versions import Version, version
from .model import Inspection


def registered(inspections: Mapping[str, Inspection]) -> dict[str, Object] | None:
    """By name; None if no API server answered."""
    listed = next((found.nodes for _, found in sorted(inspections.items()) if found.nodes is not None), None)
    return None if listed is None else {node["metadata"]["name"]: node for node in listed}


def kubelet_version(node: Object) -> Version | None:
    """Without what a distributor appends. A virtual kubelet may report anything."""
    try:
        return version(node["status"]["nodeInfo"]["kubeletVersion"])._replace(suffix="")
    except (InvalidInput, KeyError):
        return None


def why_unready(node: Object) -> str:
    ready = ready_condition(node)
    return "" if ready.get("status") == "True" else ready.get("message") or "it reports nothing"
