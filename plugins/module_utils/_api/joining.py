"""Turns joining on or off, from a control plane: its approver, and the cluster's objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._base import paths
from .._base.errors import Failure
from .._host import component, files
from .._host.component import Component
from .._host.files import Changes
from . import cluster_info, objects, programs
from .client import Access, Object, connect
from .objects import Manifests


@dataclass(frozen=True)
class Joining:
    enabled: bool
    access: Access
    # Where joining nodes reach the API.
    server: str
    rights: list[Object]
    approver: Component
    programs: list[str]


def converge(joining: Joining, changes: Changes, warn: Callable[[str], None]) -> None:
    """The approver is the first to come and the last to go, so its record tells whether anything is left."""
    if not joining.enabled:
        unwanted = [cluster_info.config_map(joining.server, ""), programs.config_map([]), *joining.rights]
        objects.converge(Manifests(joining.access, absent=unwanted), changes)
        component.converge(joining.approver, changes, warn)
        return
    bundle = files.read(paths.CLUSTER_CA) or ""
    if not bundle and not changes.check_mode:
        raise Failure(f"{paths.CLUSTER_CA} does not exist; run the role boatyard.kube.pki first")
    component.converge(joining.approver, changes, warn)
    client = connect(joining.access, changes.check_mode)
    offered = programs.config_map(joining.programs, client.get(programs.PATH) if client else None)
    wanted = [*joining.rights, offered, cluster_info.config_map(joining.server, bundle)]
    objects.converge(Manifests(joining.access, wanted), changes)
