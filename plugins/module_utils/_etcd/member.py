"""Runs this host's member: it founds the cluster with the others, or joins it, or already has its data."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from .._base import paths
from .._base.stamps import FOR_NAMES, stamp
from .._host import component, facts, files, health, systemd, units
from .._host.component import Component, NotInTurn
from .._host.files import Changes
from . import membership
from .client import Etcd, members_from

# Only with this file does a member start without data. It is there for the first start alone, so that a member that
# loses its data never founds a cluster of its own.
FIRST_START = f"{paths.KUBERNETES}/etcd-first-start.env"


@dataclass(frozen=True)
class Member:
    component: Component
    name: str = ""
    peer_url: str = ""
    data_dir: str = ""
    # The peer URLs of the others.
    others: list[str] = field(default_factory=list)
    # The ids of members whose hosts have lost their data.
    lost: list[int] = field(default_factory=list)
    # By name, and only if no member has ever had data.
    founders: dict[str, str] = field(default_factory=dict)


def converge(member: Member, changes: Changes, warn: Callable[[str], None], in_turn: bool, join: bool) -> bool:
    """False if it has yet to join, which it does only with `join`."""
    if not member.component.files:
        component.converge(member.component, changes, warn)
        return True
    if facts.has_etcd_data(member.data_dir) and not _was_expelled(member):
        if in_turn and health.is_healthy(member.component.health):
            membership.require_spare(member.peer_url, members_from([member.peer_url]))
    elif member.founders:
        _allow_first_start("new", member.founders, changes)
    elif not join:
        return False
    elif not (in_turn or changes.check_mode):
        raise NotInTurn
    else:
        changes.act("join etcd as a learner", lambda: _enrol(member, changes))

    component.converge(member.component, changes, warn, in_turn)
    if changes.check_mode:
        changes.unfinished |= os.path.exists(FIRST_START)
    elif facts.has_etcd_data(member.data_dir):
        with suppress(FileNotFoundError):
            os.unlink(FIRST_START)
    if any(peer.learner and peer.peer_url == member.peer_url for peer in members_from([member.peer_url])):
        changes.act("promote this etcd learner", lambda: membership.promote(member.peer_url, member.others))
    return True


def _was_expelled(member: Member) -> bool:
    if health.is_healthy(member.component.health):
        return False
    members = members_from(member.others)
    listed = any(peer.peer_url == member.peer_url for peer in members)
    return not listed and any(Etcd(peer.client_url).is_healthy() for peer in members)


def _enrol(member: Member, changes: Changes) -> None:
    if listed := members_from([member.peer_url]):
        membership.require_others(member.peer_url, listed)
    if systemd.status(member.component.unit).installed:
        systemd.control("stop", member.component.unit)
    if os.path.exists(remains := f"{member.data_dir}/member"):
        os.rename(remains, f"{remains}.left-{stamp(layout=FOR_NAMES)}")
    members = membership.admit(member.peer_url, member.others, member.lost)
    names = {member.name if peer.peer_url == member.peer_url else peer.name or f"{peer.id:x}": peer for peer in members}
    # A founding that was cut off before it had a quorum can only be completed, not joined.
    cluster_state = "existing" if any(peer.started for peer in members) else "new"
    _allow_first_start(cluster_state, {name: peer.peer_url for name, peer in names.items()}, changes)


def _allow_first_start(cluster_state: str, members: dict[str, str], changes: Changes) -> None:
    listed = ",".join(f"{name}={url}" for name, url in sorted(members.items()))
    if not changes.check_mode:
        variables = {"ETCD_INITIAL_CLUSTER_STATE": cluster_state, "ETCD_INITIAL_CLUSTER": listed}
        files.store(units.environment_file(FIRST_START, variables))
