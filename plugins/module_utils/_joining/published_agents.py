"""The ConfigMap from which a joining node takes the programs that do not fit into its userdata."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from .._k8s.client import Object
from .cluster_info import NAMESPACE

NAME = "boatyard-programs"
PATH = f"/api/v1/namespaces/{NAMESPACE}/configmaps/{NAME}"


def key(text: str) -> str:
    """Returns a program's SHA-256. It is in the node's userdata, so editing the ConfigMap cannot change what runs."""
    return hashlib.sha256(text.encode()).hexdigest()


def config_map(texts: Iterable[str], found: Object | None = None) -> Object:
    """Adds the programs and keeps the existing ones, which the plugins of earlier releases still ask for."""
    data = {**(found or {}).get("data", {}), **{key(text): text for text in texts}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": NAMESPACE, "name": NAME}, "data": data}
