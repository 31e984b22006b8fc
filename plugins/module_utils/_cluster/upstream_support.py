"""What the upstream projects support: until when, and which versions together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date

from .._base.errors import Problems, some
from .._base.versions import Version, version
from .._components.common.context import HostState
from .version_choice import CONTAINERD, ETCD, KUBE, on_host

# The kubelet's own version has this key among a host's versions.
KUBELET = "kubelet"
_ENDS = {
    KUBE: {
        (1, 31): date(2025, 11, 11),
        (1, 32): date(2026, 2, 28),
        (1, 33): date(2026, 6, 28),
        (1, 34): date(2026, 10, 27),
        (1, 35): date(2027, 2, 28),
        (1, 36): date(2027, 6, 28),
        (1, 37): date(2027, 10, 28),
    },
    CONTAINERD: {
        (1, 7): date(2026, 9, 30),
        (2, 0): date(2027, 3, 31),
        (2, 1): date(2026, 7, 3),
        (2, 2): date(2026, 11, 6),
        (2, 3): date(2028, 4, 30),
    },
}
# Each Kubernetes series, and those up to the next entry, works with these releases, with their later patches, and
# with any series after the last. The tables are containerd's own and kubeadm's.
_OLDEST: dict[str, dict[tuple[int, int], tuple[str, ...]]] = {
    CONTAINERD: {(1, 35): ("1.7.28", "2.1.5"), (1, 36): ("2.2.0",)},
    ETCD: {(1, 36): ("3.5.24",)},
}
_TITLES = {KUBE: "Kubernetes", CONTAINERD: "containerd", ETCD: "etcd"}

# This is a variable, its version, and the version of Kubernetes that uses it.
Pair = tuple[str, str, str]


def why_unsupported(variable: str, release: str, kube: str) -> str:
    table, own, series = _OLDEST[variable], version(release)._replace(suffix=""), version(kube).series
    entry = max((first for first in table if first <= series), default=None)
    oldest: list[Version] = [version(text) for text in table[entry]] if entry else []
    if not oldest or own >= oldest[-1] or any(own.series == first.series and own >= first for first in oldest):
        return ""
    choices = [*(f"{first} or a later {first.major}.{first.minor}" for first in oldest[:-1]), f"{oldest[-1]} or newer"]
    return f"Kubernetes {kube} is not supported with {_TITLES[variable]} {release}; use {', or '.join(choices)}"


def check(
    host_states: Mapping[str, HostState], playing: Collection[str], allowed: Collection[str], problems: Problems
) -> None:
    """Refuses a pair that a new cluster or a change of versions would bring.

    A cluster that runs one must still get its patch releases, and new hosts like workers outside of `--limit`.
    """
    held = {name: on_host(state.facts) for name, state in host_states.items()}
    is_built = any(KUBE in versions for versions in held.values())
    running = (pair for pairs in _running_pairs(host_states).values() for pair in pairs)
    tolerated = {_series(pair) for pair in running if why_unsupported(*pair)}
    for pair, names in _unsupported(host_states, playing).items():
        variable = pair[0]
        refused = [name for name in names if variable in held[name] or not is_built]
        if refused and variable not in allowed and _series(pair) not in tolerated:
            problems.add(
                f"{some(refused)}: {variable}: {why_unsupported(*pair)}, or name {variable} in kube_allow_changes"
            )


def planned_warnings(host_states: Mapping[str, HostState], playing: Collection[str]) -> list[str]:
    """Names the pairs that `check` has let pass."""
    return [f"{some(names)}: {why_unsupported(*pair)}" for pair, names in _unsupported(host_states, playing).items()]


def warnings(host_states: Mapping[str, HostState], today: date) -> Iterator[tuple[str, str]]:
    """Yields each host with what it runs that upstream does not support."""
    for name, pairs in _running_pairs(host_states).items():
        for variable, release in on_host(host_states[name].facts).items():
            series = version(release).series
            end = _ENDS.get(variable, {}).get(series)
            if end and today > end:
                title = f"{_TITLES[variable]} {series[0]}.{series[1]}"
                yield name, f"{title} has had no fixes since its support ended on {end}; raise {variable}, and upgrade"
        yield from ((name, reason) for pair in pairs if (reason := why_unsupported(*pair)))


def _unsupported(host_states: Mapping[str, HostState], playing: Collection[str]) -> dict[Pair, list[str]]:
    hosts = defaultdict(list)
    for name, state in sorted(host_states.items()):
        # A host with problems is skipped, because a value that could not be read stands at its default.
        for pair in _planned_pairs(state) if name in playing and not state.problems else ():
            if why_unsupported(*pair):
                hosts[pair].append(name)
    return hosts


def _series(pair: Pair) -> tuple[str, tuple[int, int], tuple[int, int]]:
    return pair[0], version(pair[1]).series, version(pair[2]).series


def _planned_pairs(state: HostState) -> list[Pair]:
    member, planned = state.member, state.versions
    if member is None or not planned:
        return []
    of_node = [(CONTAINERD, planned[CONTAINERD], planned.get(KUBELET, planned[KUBE]))] if member.node else []
    return of_node + ([(ETCD, planned[ETCD], planned[KUBE])] if member.etcd else [])


def _running_pairs(host_states: Mapping[str, HostState]) -> dict[str, list[Pair]]:
    facts = {name: state.facts for name, state in sorted(host_states.items()) if state.facts}
    servers = sorted({found.records.get("kube-apiserver", {}).get(KUBE, "") for found in facts.values()} - {""})
    pairs = {}
    for name, found in facts.items():
        own, kubelet = on_host(found), found.releases.get(KUBELET)
        of_node = [(CONTAINERD, own[CONTAINERD], kubelet)] if kubelet and CONTAINERD in own else []
        pairs[name] = of_node + [(ETCD, own[ETCD], server) for server in servers if ETCD in own]
    return pairs
