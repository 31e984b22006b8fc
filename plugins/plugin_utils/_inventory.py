"""Reads the inventory's groups, and warns of those that were meant for the playbooks and are not read."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..module_utils._base.errors import some

_OURS = ("kube_control_plane", "kube_node", "etcd")
# These are kubespray's former names, which are too different to be found as typos.
_FORMER = {"kube_master": "kube_control_plane", "kube_masters": "kube_control_plane"}
_NEAR = 0.85
_KUBESPRAYS = "k8s_cluster"


def warnings(groups: Mapping[str, Sequence[str]], sources: Sequence[str]) -> Iterator[str]:
    """`sources` are the inventory's files and folders."""
    for name in sorted(groups.keys() - set(_OURS)):
        plain = name.lower().replace("-", "_")
        meant = _FORMER.get(plain) or next(iter(difflib.get_close_matches(plain, _OURS, 1, _NEAR)), None)
        if meant and (left_out := sorted(set(groups[name]) - set(groups.get(meant, ())))):
            yield f"the group {name} has no effect on {some(left_out)}; did you mean {meant}?"
    folders = (Path(source) if Path(source).is_dir() else Path(source).parent for source in sources)
    if not groups.get(_KUBESPRAYS) and any(any(folder.glob(f"group_vars/{_KUBESPRAYS}*")) for folder in folders):
        yield (
            f"group_vars/{_KUBESPRAYS} is not read, since the inventory has no such group; kubespray makes it by "
            "itself. Add it, with kube_control_plane and kube_node as its children"
        )


def with_groups(given: Mapping[str, Any], host: str, groups: Mapping[str, list[str]]) -> Mapping[str, Any]:
    """Returns the variables. If they name no control planes, it adds what the playbooks set from the groups."""
    if "kube_control_plane_hosts" in given or not groups.get("kube_control_plane"):
        return given
    return {
        "kube_control_plane_hosts": groups["kube_control_plane"],
        "kube_etcd_hosts": groups.get("etcd"),
        "kube_worker": host in groups.get("kube_node", ()) or None,
        **given,
    }
