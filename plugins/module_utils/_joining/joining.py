"""Turns joining on or off, from a control plane: its approver, and the cluster's objects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._base import codec, paths
from .._base.errors import Failure
from .._host import component, files
from .._host.component import Component
from .._host.module_call import ModuleCall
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


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module joining."""
    joining, changes = codec.loads(Joining, call.params["spec"]), call.changes
    # The approver is installed first and removed last, so that its state file tells whether anything is left.
    if not joining.enabled:
        unwanted = [cluster_info.config_map(joining.server, ""), published_agents.config_map([]), *joining.rights]
        apply.converge(Manifests(joining.access, absent=unwanted), changes)
        component.converge(joining.approver, changes, call.warn)
        return changes.result()
    bundle = files.read(paths.CLUSTER_CA) or ""
    if not bundle and not changes.check_mode:
        raise Failure(f"{paths.CLUSTER_CA} does not exist; run the role boatyard.kube.pki first")
    component.converge(joining.approver, changes, call.warn)
    client = connect(joining.access, changes.check_mode)
    published = published_agents.config_map(joining.programs, client.get(published_agents.PATH) if client else None)
    wanted = [*joining.rights, published, cluster_info.config_map(joining.server, bundle)]
    apply.converge(Manifests(joining.access, wanted), changes)
    return changes.result()
