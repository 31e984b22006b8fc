"""Turns joining on or off, from a control plane: its approver, and the cluster's objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._base import codec, paths
from .._base.errors import Failure
from .._host import component, files
from .._host.call import Call
from .._host.component import Component
from .._host.files import Changes
from .._k8s import apply
from .._k8s.apply import Manifests
from .._k8s.client import Access, Object, connect
from . import cluster_info, published_agents


@dataclass(frozen=True)
class Joining:
    enabled: bool
    access: Access
    # Joining nodes reach the API at this URL.
    server: str
    rights: list[Object]
    approver: Component
    programs: list[str]


def run(call: Call) -> dict[str, Any]:
    """Does the work of the module joining."""
    converge(codec.loads(Joining, call.params["spec"]), call.changes, call.warn)
    return call.changes.result()


def converge(joining: Joining, changes: Changes, warn: Callable[[str], None]) -> None:
    """Installs the approver first and removes it last, so that its state file tells whether anything is left."""
    if not joining.enabled:
        unwanted = [cluster_info.config_map(joining.server, ""), published_agents.config_map([]), *joining.rights]
        apply.converge(Manifests(joining.access, absent=unwanted), changes)
        component.converge(joining.approver, changes, warn)
        return
    bundle = files.read(paths.CLUSTER_CA) or ""
    if not bundle and not changes.check_mode:
        raise Failure(f"{paths.CLUSTER_CA} does not exist; run the role boatyard.kube.pki first")
    component.converge(joining.approver, changes, warn)
    client = connect(joining.access, changes.check_mode)
    offered = published_agents.config_map(joining.programs, client.get(published_agents.PATH) if client else None)
    wanted = [*joining.rights, offered, cluster_info.config_map(joining.server, bundle)]
    apply.converge(Manifests(joining.access, wanted), changes)
