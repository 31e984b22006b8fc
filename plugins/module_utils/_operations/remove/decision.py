"""Decides whether hosts may leave the cluster, and which of the remaining hosts do the work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..._base import addresses, values
from ..._base.errors import InvalidInput, Problems, some, suggestion
from ..._components.common import etcd_checks
from ..._components.common.context import BALANCER, HostState
from ..._components.common.settings import Settings
from ..._etcd.client import Peer
from ..._etcd.membership import has_quorum
from ..._host.facts import KEEPALIVED, VIRTUAL_ADDRESS, refusal_to_reset


@dataclass(frozen=True)
class Removal:
    nodes: list[str]
    # The peer URLs of the etcd members that leave (the dead ones first), and of the voters that stay.
    leaving: list[str]
    staying: list[str]
    lead: str
    etcd_lead: str
    # The hosts that leave and run an API server.
    api_servers: list[str]
    warnings: list[str]


def decide(settings: Settings, targets: Mapping[str, str], host_states: Mapping[str, HostState]) -> Removal:
    """`targets` maps each host to its node name or address in the inventory. `host_states` has the reached hosts."""
    staying = {name: host_state for name, host_state in sorted(host_states.items()) if name not in targets}
    control_planes = [name for name in settings.kube.control_plane_hosts if name not in targets]
    if not control_planes:
        raise InvalidInput("no control plane would be left; the playbook reset takes a whole cluster down")
    serving = [name for name in staying if name in control_planes and staying[name].registered]
    if not serving:
        raise InvalidInput(
            f"no API server answers on {some(control_planes)}; if etcd has lost its quorum, run the playbook restore"
        )
    registered, members = staying[serving[0]].registered, etcd_checks.members_in(staying.values())
    problems, warnings = Problems(), []
    nodes: list[str] = []
    leaving: list[Peer] = []
    for host, guess in targets.items():
        names = _names(guess, host_states.get(host))
        own = [
            node for node, ip in registered.items() if node in names or (ip in names and not names & registered.keys())
        ]
        names.update(registered[node] for node in own)
        peers = [peer for peer in members if peer.name in names or addresses.host_of(peer.peer_url) in names]
        if host in host_states and (obstacle := _obstacle(host_states[host], staying[serving[0]])):
            problems.add(f"{host}: {obstacle}")
        if not own and not peers:
            warnings.append(f"{host} is no node or etcd member of this cluster{suggestion(host, registered)}")
        elif host not in host_states:
            warnings.append(f"{host} was not reached, so it keeps its files and keys; run reset there if it comes back")
        if addresses.host_of(settings.kube.api_endpoint) in names:
            problems.add(f"kube_api_endpoint is {host} itself; point it elsewhere and run bootstrap first")
        nodes += own
        leaving += peers
    healthy = {
        url
        for host_state in host_states.values()
        if host_state.etcd_healthy and (url := _record(host_state, "etcd", "peer_url"))
    }
    voters = [peer for peer in members if peer not in leaving and not peer.learner]
    working = [peer for peer in voters if peer.peer_url in healthy]
    if not members and set(targets) & set(settings.etcd_hosts):
        problems.add("no etcd member would be left that answers")
    elif leaving and not has_quorum(len(working), len(voters)):
        down = [peer.title for peer in voters if peer not in working]
        problems.add(
            f"etcd would lose its quorum, since {some(down)} is down or not reached; "
            "bring that back, or if it is gone for good, remove it first"
        )
    _check_clients(staying, set(targets), settings, problems)
    _check_virtual_address(staying, host_states, problems)
    remaining = {addresses.host_of(peer.peer_url) for peer in working}
    for name, host_state in staying.items():
        used = {addresses.host_of(url) for url in values.items(_record(host_state, "kube-apiserver", "etcd_servers"))}
        if leaving and used and not used & {*remaining, "127.0.0.1"}:
            problems.add(f"the API server on {name} would know no working etcd member; run bootstrap there first")
    problems.raise_if_any()
    return Removal(
        nodes,
        sorted((peer.peer_url for peer in leaving), key=healthy.__contains__),
        [peer.peer_url for peer in voters],
        serving[0],
        next((name for name, host_state in staying.items() if host_state.etcd_healthy), serving[0]),
        [name for name in targets if _record(host_states.get(name), "kube-apiserver", "kube_version")],
        warnings,
    )


def _obstacle(host_state: HostState, primary: HostState) -> str:
    if not all(primary.pki.knows(name, found) for name, found in host_state.pki.authorities.items()):
        return "it has the CA of another cluster, so nothing is removed"
    return refusal_to_reset(host_state.facts.foreign) if host_state.facts else ""


def _names(guess: str, host_state: HostState | None) -> set[str]:
    """Returns the names that a host may have. Its own records come first, since its variables may have changed."""
    found = (_record(host_state, part, "kube_node_name") for part in ("kubelet", "etcd"))
    return set(filter(None, found)) or {host_state.member.name if host_state and host_state.member else guess}


def _record(host_state: HostState | None, component: str, key: str) -> str:
    return host_state.facts.records.get(component, {}).get(key, "") if host_state and host_state.facts else ""


def _check_virtual_address(
    staying: Mapping[str, HostState], host_states: Mapping[str, HostState], problems: Problems
) -> None:
    before, after = (
        {
            _record(state, KEEPALIVED, VIRTUAL_ADDRESS)
            for state in states.values()
            if not state.vip or state.vip.is_candidate
        }
        for states in (host_states, staying)
    )
    for address in sorted(before - after - {""}):
        problems.add(f"no control plane that stays could hold {address} ({VIRTUAL_ADDRESS}); run bootstrap there first")


def _check_clients(staying: Mapping[str, HostState], targets: set[str], settings: Settings, problems: Problems) -> None:
    """A worker that missed the run that added control planes knows only the old ones."""
    if settings.kube.api_endpoint or not targets & set(settings.kube.control_plane_hosts):
        return
    control_planes = [staying[name] for name in settings.kube.control_plane_hosts if name in staying]
    remaining = {host_state.member.api_url for host_state in control_planes if host_state.member}
    if any(_record(host_state, KEEPALIVED, VIRTUAL_ADDRESS) for host_state in control_planes):
        remaining.add(settings.vip_url)
    stranded = []
    for name, host_state in staying.items():
        known = {
            *values.pairs(_record(host_state, BALANCER, "servers")).values(),
            _record(host_state, "kubelet", "server"),
        }
        if name not in settings.kube.control_plane_hosts and any(known) and not known & remaining:
            stranded.append(name)
    if stranded:
        problems.add(f"{some(stranded)} would know no working control plane; run bootstrap there first")
