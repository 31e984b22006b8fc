"""Checks that etcd can be founded, kept or grown with the hosts that a run has reached."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ..._base.errors import Problems, some
from ..._etcd.client import Peer
from ..._etcd.membership import has_quorum
from .context import HostState


def members_in(host_states: Iterable[HostState]) -> list[Peer]:
    return max(host_states, key=lambda state: (state.etcd_healthy, len(state.etcd)), default=HostState()).etcd


def is_founded(host_states: Iterable[HostState]) -> bool:
    found = [state.facts for state in host_states if state.facts]
    return any(facts.etcd_data_dir or facts.records.keys() & {"etcd", "kube-apiserver"} for facts in found)


def check(hosts: list[str], host_states: Mapping[str, HostState], playing: Collection[str], problems: Problems) -> None:
    facts = {name: found for name in hosts if name in host_states and (found := host_states[name].facts)}
    away = [name for name in hosts if name not in facts]
    if not is_founded(host_states.values()):
        if absent := [name for name in hosts if name in away or name not in playing]:
            problems.add(f"etcd is founded with all its members, but {some(absent)} is not reached or not in the run")
        return
    members = members_in(host_states.values())
    if not (members or away or any(found.etcd_data_dir for found in facts.values())):
        problems.add(f"etcd has lost its data on {some(hosts)}; the playbook boatyard.kube.restore brings it back")
        return
    reached = {member.etcd_peer_url for name in facts if (member := host_states[name].member)}
    missing = [peer.title for peer in members if peer.peer_url not in reached and (peer.started or not peer.learner)]
    joining = [name for name, found in facts.items() if name in playing and not found.etcd_data_dir]
    if (
        away
        and not any(state.etcd_healthy for state in host_states.values())
        and not has_quorum(len(facts), len(hosts))
    ):
        problems.add(f"etcd needs a majority of its members, but {some(away)} cannot be reached")
    elif missing and joining and not any(host_states[name].problems for name in facts):
        problems.add(
            f"{some(joining)} cannot join etcd while its member {some(missing)} is not reached as an etcd host of the "
            "inventory; bring that back, or if it is gone for good, take it out with the playbook remove_node"
        )
