"""The version changes that Kubernetes and etcd support."""

from __future__ import annotations

from ..._base.versions import Version
from ..._components.common.settings import NODE_LAG

CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
# Earlier releases can carry stale members into 3.6, which then has no quorum.
_LAST_STOP_BEFORE_ETCD_3_6 = Version(3, 5, 26)


def why_not_upgradable(program: str, now: Version, wanted: Version) -> str:
    """Returns why `program` cannot go from one version to the other, or an empty string if it can."""
    if _order(wanted) < _order(now):
        return f"{program} is at {now}, and {wanted} would be a downgrade; restore a backup to go back"
    stepwise = program in (*CONTROL_PLANE, "etcd")
    if stepwise and wanted.series > (now.major, now.minor + 1):
        return (
            f"{program} is at {now} and moves one minor version at a time; "
            f"go to {now.major}.{now.minor + 1} before {wanted}"
        )
    if program == "etcd" and wanted.series == (3, 6) and now < _LAST_STOP_BEFORE_ETCD_3_6:
        return f"etcd is at {now}; first upgrade with etcd_version at {_LAST_STOP_BEFORE_ETCD_3_6} or a later 3.5"
    return ""


def why_not_servable(program: str, node: Version, api: Version) -> str:
    """Returns why an API server cannot serve a node's kubelet or kube-proxy, or an empty string if it can."""
    if node.series > api.series:
        return f"{program} {node} is newer than an API server {api}"
    if node.series < (api.major, api.minor - NODE_LAG):
        return f"{program} {node} is over {NODE_LAG} minor versions behind an API server {api}; upgrade that node first"
    return ""


def _order(release: Version) -> tuple[int, int, int, bool]:
    # A pre-release comes before its release.
    return release.major, release.minor, release.patch, not release.suffix.startswith("-")
