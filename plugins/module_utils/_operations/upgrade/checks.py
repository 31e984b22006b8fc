"""Decides from all hosts' inspections whether an upgrade may start, and what it must do."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ..._base.errors import InvalidInput, some
from ..._base.options import BOOLEAN, DURATION, Kind, number, option
from ..._base.versions import Version, version
from ..._components.common.settings import NODE_LAG
from ..._nodes.drain import is_cordoned_by_us
from ..status.inspection import Inspection, kubelet_version, registered, why_unready

# These units are upgraded on all their hosts in one run. Each maps to its part under /opt/boatyard.
_CORE = {"kube-apiserver": "kubernetes", "etcd": "etcd"}
CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
# etcd moves to each series only from this release on. Before 3.5.26, stale members can cost 3.6 its quorum.
_OLDEST_FOR_ETCD = {(3, 6): Version(3, 5, 26), (3, 7): Version(3, 6, 11)}


def _batch(value: object) -> str:
    if not re.fullmatch(r"[1-9][0-9]*|(?:[1-9][0-9]?|100)%", str(value)):
        raise InvalidInput(f"{value!r} is neither a count such as 2 nor a percentage such as 25%")
    return str(value)


BATCH = Kind(_batch, {"type": "raw"})


@dataclass(frozen=True)
class UpgradeOptions:
    batch: str = option(BATCH, 1, "How many workers to upgrade at a time, or a percentage.")
    drain: bool = option(BOOLEAN, True, "Whether a node is drained before it gets a new kubelet, containerd or runc.")
    drain_timeout: float = option(DURATION, "10m", "How long a node's pods may take to leave.")
    drain_force: bool = option(BOOLEAN, False, "Whether to evict pods that no controller would start again.")
    # The minimum is 2: a run that resumes after etcd was upgraded takes a second snapshot, and the first must stay.
    snapshots: int = option(number(2, 100), 3, "How many snapshots each etcd member keeps.")
    ignore_health: bool = option(BOOLEAN, False, "Whether to start although units, etcd or nodes are unhealthy.")


@dataclass(frozen=True)
class Upgrade:
    target: Version
    # The inspections of the hosts in the run, and of the control planes and etcd members that answered.
    inspections: Mapping[str, Inspection]
    play_hosts: Collection[str]
    core_hosts: Collection[str]
    node_names: Mapping[str, str]
    rotating: bool = False


def check(upgrade: Upgrade, ignore_health: bool = False, nodes_only: bool = False) -> None:
    hosts_with = defaultdict(list)
    for host, problem in (*_coverage(upgrade), *_skew(upgrade), *(_behind(upgrade) if nodes_only else ())):
        hosts_with[problem].append(host)
    for host, problem in () if ignore_health else _health(upgrade):
        hosts_with[f"{problem}. Mend that first, or set upgrade_ignore_health"].append(host)
    problems = [f"{some(hosts)}: {problem}" for problem, hosts in hosts_with.items()]
    if upgrade.rotating:
        problems.append("a CA rotation is in progress; finish it with boatyard.kube.rotate_ca, at the present versions")
    if problems:
        raise InvalidInput(*problems)


def snapshot_label(inspections: Mapping[str, Inspection]) -> str:
    """Returns the running versions, to name a snapshot. It is empty if none is to change, or one is half upgraded."""
    versions, due = [], False
    for name, part in _CORE.items():
        units = [found.units[name] for found in inspections.values() if name in found.units]
        running = {unit.releases.get(part) for unit in units}
        if len(running) != 1 or any(unit.unfinished and unit.version_changes for unit in units):
            return ""
        versions.append(f"{part}-{running.pop()}")
        due = due or any(unit.version_changes for unit in units)
    return "-".join(versions) if due else ""


def disturbs_pods(inspection: Inspection) -> bool:
    """A restart leaves pods alone, but a new kubelet may replace their containers, and a new runtime needs new ones."""
    return any(inspection.units[name].version_changes for name in ("kubelet", "containerd") if name in inspection.units)


def _coverage(upgrade: Upgrade) -> Iterator[tuple[str, str]]:
    for host in sorted({*upgrade.play_hosts, *upgrade.core_hosts}):
        found = upgrade.inspections.get(host)
        if found is None:
            yield host, "it cannot be reached, and an upgrade needs every control plane and etcd member"
        elif not found.is_built:
            yield host, "it is not built. Take it out of this run, and add it with boatyard.kube.bootstrap afterwards"
        elif host not in upgrade.play_hosts and any(
            found.units[name].version_changes for name in _CORE.keys() & found.units
        ):
            yield host, "its API server or etcd must be upgraded first, together with the others; widen --limit"


def _behind(upgrade: Upgrade) -> Iterator[tuple[str, str]]:
    for host, found in sorted(upgrade.inspections.items()):
        units = (found.units[name] for name in (*CONTROL_PLANE, "etcd") if name in found.units)
        if any(unit.version_changes or unit.unfinished for unit in units):
            yield host, "its control plane or etcd must be upgraded before the nodes; run --tags control_plane first"


def _skew(upgrade: Upgrade) -> Iterator[tuple[str, str]]:
    for host, found in sorted(upgrade.inspections.items()):
        for name, unit in found.units.items():
            for part, (now, wanted) in unit.version_changes.items():
                if part in _CORE.values() and (reason := why_not_upgradable(name, version(now), version(wanted))):
                    yield host, reason
        proxy = found.units["kube-proxy"].releases.get("kubernetes") if "kube-proxy" in found.units else None
        if proxy and (reason := why_not_servable("kube-proxy", version(proxy), upgrade.target)):
            yield host, reason
    for name, node in (registered(upgrade.inspections) or {}).items():
        kubelet = kubelet_version(node)
        if kubelet and (reason := why_not_servable("kubelet", kubelet, upgrade.target)):
            yield f"node {name}", reason


def _health(upgrade: Upgrade) -> Iterator[tuple[str, str]]:
    """Ignores the units that an earlier run left unfinished, and what depends on them, so this run can finish them."""
    inspections = upgrade.inspections
    if any(unit.unfinished and name in _CORE for found in inspections.values() for name, unit in found.units.items()):
        return
    nodes = registered(inspections) or {}
    for host, found in sorted(inspections.items()):
        node = nodes.get(upgrade.node_names.get(host, ""))
        if not found.unfinished:
            yield from ((host, f"{name} {trouble}") for name, trouble in found.troubles.items())
            if node and not is_cordoned_by_us(node) and (reason := why_unready(node)):
                yield host, f"its node is not Ready: {reason.rstrip('.')}"
        if found.api_error and not found.units["kube-apiserver"].trouble:
            yield host, found.api_error
        if found.etcd and found.etcd.error and not found.units["etcd"].trouble:
            yield host, found.etcd.error
        if found.etcd and found.etcd.alarms:
            yield host, f"etcd has the alarm {', '.join(found.etcd.alarms)}"
        if found.etcd and found.etcd.learners:
            yield host, f"the etcd member at {some(found.etcd.learners)} has not finished joining"


def why_not_upgradable(program: str, now: Version, wanted: Version) -> str:
    """Returns why `program` cannot go from one version to the other, or an empty string if it can."""
    if wanted.order()[:4] < now.order()[:4]:
        return f"{program} is at {now}, and {wanted} would be a downgrade; restore a backup to go back"
    stepwise = program in (*CONTROL_PLANE, "etcd")
    if stepwise and wanted.series > (now.major, now.minor + 1):
        return (
            f"{program} is at {now} and moves one minor version at a time; "
            f"go to {now.major}.{now.minor + 1} before {wanted}"
        )
    if program == "etcd" and now < (oldest := _OLDEST_FOR_ETCD.get(wanted.series, now)):
        return f"etcd is at {now}; first upgrade with etcd_version at {oldest} or a later 3.{oldest.minor}"
    return ""


def why_not_servable(program: str, node: Version, api: Version) -> str:
    """Returns why an API server cannot serve a node's kubelet or kube-proxy, or an empty string if it can."""
    if node.series > api.series:
        return f"{program} {node} is newer than an API server {api}"
    if node.series < (api.major, api.minor - NODE_LAG):
        return f"{program} {node} is over {NODE_LAG} minor versions behind an API server {api}; upgrade that node first"
    return ""
