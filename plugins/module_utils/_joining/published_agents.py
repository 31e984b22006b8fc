"""The ConfigMap from which a joining node takes the programs that do not fit into its userdata."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from .._k8s.client import Object
from .cluster_info import NAMESPACE

NAME = "boatyard-programs"
PATH = f"/api/v1/namespaces/{NAMESPACE}/configmaps/{NAME}"


def key(text: str) -> str:
    """The node knows it from its userdata, so whoever can edit the ConfigMap cannot choose what runs."""
    return hashlib.sha256(text.encode()).hexdigest()


def config_map(texts: Iterable[str], found: Object | None = None) -> Object:
    """Keeps what is there, which the plugins of earlier releases ask for."""
    data = {**(found or {}).get("data", {}), **{key(text): text for text in texts}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": NAMESPACE, "name": NAME}, "data": data}
