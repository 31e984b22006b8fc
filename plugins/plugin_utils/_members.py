"""Which hosts a cluster has, for a role in a play that does not say."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def with_groups(given: Mapping[str, Any], host: str, groups: Mapping[str, list[str]]) -> Mapping[str, Any]:
    """The variables, and what the playbooks would have set if these name no control planes."""
    if "kube_control_plane_hosts" in given or not groups.get("kube_control_plane"):
        return given
    return {
        "kube_control_plane_hosts": groups["kube_control_plane"],
        "kube_etcd_hosts": groups.get("etcd"),
        "kube_worker": host in groups.get("kube_node", ()) or None,
        **given,
    }
