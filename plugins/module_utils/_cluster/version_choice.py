"""Gives each version that the inventory leaves unset its value: what a cluster or a backup has, or else a default."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from .._base import values
from .._base.errors import InvalidInput
from .._base.versions import Version, version
from .._components.common import releases
from .._components.common.context import HostState
from .._components.common.settings import Settings
from .._host.facts import Facts

KUBE, ETCD, CONTAINERD = "kube_version", "etcd_version", "containerd_version"
FLANNEL, COREDNS = "network_flannel_version", "addons_coredns_version"
# This maps each variable to its part of /opt/boatyard. Only the API knows CoreDNS's version, so the addons ask it.
PARTS = {
    KUBE: "kubernetes",
    ETCD: "etcd",
    CONTAINERD: "containerd",
    "containerd_runc_version": "runc",
    "network_cni_version": "cni",
    FLANNEL: "flannel",
    "network_flannel_cni_version": "flannel-cni",
}
# These were the defaults of the first release, for which users have filled mirrors and given checksums.
FORMER = {KUBE: "1.34.11", COREDNS: "1.12.1", FLANNEL: "0.28.4"}


@dataclass(frozen=True)
class Choice:
    """What a run has learnt of the whole cluster. It is empty until the control planes have been read."""

    # A host that does not run a part yet gets these versions, by variable. `kube_version` holds for every host.
    versions: dict[str, str] = field(default_factory=dict)
    from_backup: bool = False
    upgrading: bool = False


def with_defaults(settings: Settings, given: Mapping[str, Any]) -> Settings:
    """Notes which of the versions `given` leaves unset, and gives them their defaults."""
    unset = {name: _value(settings, name) for name in (*PARTS, COREDNS) if values.is_unset(given.get(name))}
    if FLANNEL in unset and _has_flannel_sums(settings, FORMER[FLANNEL]):
        # flanneld is installed only with the user's checksum, which is for one release.
        unset[FLANNEL] = unset[FLANNEL] if _has_flannel_sums(settings, unset[FLANNEL]) else FORMER[FLANNEL]
    return applied(settings.with_options(default_versions=unset), None, Choice())


def applied(settings: Settings, facts: Facts | None, choice: Choice) -> Settings:
    chosen = _resolved(settings.default_versions, str(settings.kube.version), facts, choice)
    return _with_versions(settings.with_options(upgrading=choice.upgrading), chosen)


def planned(settings: Settings) -> dict[str, str]:
    """Returns the version of each part, by variable."""
    found = {name: _value(settings, name) for name in PARTS}
    return {**found, ETCD: found[ETCD] or str(releases.default_etcd(settings.kube.version))}


def on_host(facts: Facts | None) -> dict[str, str]:
    if facts is None:
        return {}
    found = {name: facts.releases.get(part, "") for name, part in PARTS.items()}
    recorded = [facts.records.get(name, {}).get(KUBE) for name in ("kube-apiserver", "kubelet")]
    kube = next(filter(None, [*recorded, found[KUBE], facts.releases.get("kubelet")]), "")
    # A new minor version of etcd is never rolled back, so its data tells more than its last good plan.
    found.update({KUBE: kube, ETCD: facts.etcd_version or found[ETCD]})
    return {name: release for name, release in found.items() if _is_version(release)}


def of_cluster(host_states: Iterable[HostState]) -> dict[str, str]:
    """Returns the newest version of each part, which after an unfinished upgrade is the one that it was going to."""
    found = [on_host(state.facts) for state in host_states]
    return {name: _newest(*held) for name in PARTS if (held := [host[name] for host in found if name in host])}


def for_backup(host_states: Iterable[HostState]) -> dict[str, str]:
    """Returns the versions for a backup's record, by part."""
    return {PARTS[name]: release for name, release in of_cluster(host_states).items()}


def of_backup(kube: str, saved: Mapping[str, str], host_states: Iterable[HostState]) -> Choice:
    """The snapshot decides Kubernetes and etcd. For the other parts, the hosts that have survived come first."""
    found = {name: saved[part] for name, part in PARTS.items() if part in saved}
    return Choice({**found, **of_cluster(host_states), KUBE: kube, ETCD: found[ETCD]}, from_backup=True)


def is_outdated(state: HostState, choice: Choice) -> bool:
    """Tells whether the host was checked with other versions than it gets."""
    if not state.versions:
        return False
    chosen = _resolved(state.default_versions, state.versions[KUBE], state.facts, choice)
    unused = () if state.member and state.member.etcd else (ETCD,)
    return any(state.versions[name] != chosen[name] for name in PARTS.keys() & chosen.keys() if name not in unused)


def _resolved(defaults: Mapping[str, str], kube: str, facts: Facts | None, choice: Choice) -> dict[str, str]:
    """Returns the values of the unset variables. `kube` counts only if `kube_version` is not among them."""
    shared = (KUBE, ETCD) if choice.from_backup else (KUBE,)
    held = {
        **choice.versions,
        **on_host(facts),
        **{name: choice.versions[name] for name in choice.versions.keys() & shared},
    }
    kube = held.get(KUBE, defaults[KUBE]) if KUBE in defaults else kube
    chosen = {}
    for name, default in defaults.items():
        if name == KUBE:
            chosen[name] = kube
        elif name == COREDNS:
            # An air gap that was filled for the former default has only the former image.
            chosen[name] = FORMER[COREDNS] if KUBE in defaults and kube == FORMER[KUBE] else default
        elif choice.upgrading and name in held:
            chosen[name] = _newest(held[name], default or releases.oldest_etcd_after_upgrade(version(kube)))
        else:
            chosen[name] = held.get(name) or default or str(releases.default_etcd(version(kube)))
    return chosen


def _value(settings: Settings, variable: str) -> str:
    role, _, option = variable.partition("_")
    return str(getattr(getattr(settings, role), option) or "")


def _with_versions(settings: Settings, chosen: Mapping[str, str]) -> Settings:
    for variable, release in chosen.items():
        role, _, option = variable.partition("_")
        if release != _value(settings, variable):
            changed = replace(getattr(settings, role), **{option: version(release) if release else None})
            settings = settings.with_options(**{role: changed})
    return settings


def _has_flannel_sums(settings: Settings, release: str) -> bool:
    return any(f"/v{release}/flanneld-" in source for source in settings.kube.artifact_checksums)


def _is_version(text: str) -> bool:
    with suppress(InvalidInput):
        return bool(version(text))
    return False


def _newest(*found: str) -> str:
    return str(max(map(version, found), key=Version.order))
