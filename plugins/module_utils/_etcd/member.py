"""Runs this host's member: it founds the cluster with the others, or joins it, or already has its data."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Optional

from .._base import codec, paths
from .._base.errors import Failure, Warn
from .._base.formatting import FOR_NAMES, stamp
from .._host import component, facts, files, health, systemd, units
from .._host.component import Component, RestartMustWait
from .._host.files import Changes, File
from .._host.module_call import ModuleCall
from . import alarms, defragmentation, membership
from .client import Etcd, EtcdError, local, members_from

# Only with this file does a member start without data. It is there for the first start alone, so that a member that
# loses its data never founds a cluster of its own.
FIRST_START = f"{paths.KUBERNETES}/etcd-first-start.env"


@dataclass(frozen=True)
class Member:
    component: Component
    name: str = ""
    peer_url: str = ""
    data_dir: str = ""
    # These are the peer URLs of the other members.
    others: list[str] = field(default_factory=list)
    # These are the ids of members whose hosts have lost their data.
    lost: list[int] = field(default_factory=list)
    # This maps each founding member to its peer URL. It is empty once any member has had data.
    founders: dict[str, str] = field(default_factory=dict)
    # These are the peer URLs of the members that had a quorum when their hosts' state was read.
    in_quorum: list[str] = field(default_factory=list)
    # The user allows the member to give up its data if it is unhealthy.
    rejoin: bool = False
    # The component links the command etcdctl to this file. It is none of its own, or a rollback could remove it.
    etcdctl_script: Optional[File] = None


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module etcd_member."""
    params, changes = call.params, call.changes
    member = codec.loads(Member, params["spec"])
    if params["free_space"]:
        free_space(member, changes, call.warn)
        return changes.result(waiting=False)
    waits: list[str] = []
    try:
        joined = converge(member, changes, waits.append, params["in_turn"], params["join"])
    except RestartMustWait:
        return changes.result(needs_turn=True)
    for wait in waits if params["join"] else ():
        call.warn(wait)
    waiting = bool(waits) or not joined
    return changes.result(waiting=waiting, full=not waiting and is_full(member))


def converge(member: Member, changes: Changes, warn: Warn, in_turn: bool, join: bool) -> bool:
    """Returns False if the member has yet to join the cluster, which it does only if `join` is true."""
    if not member.component.files:
        component.converge(member.component, changes, warn)
        return True
    if facts.has_etcd_data(member.data_dir) and not _was_removed(member) and not _is_to_rejoin(member):
        if in_turn and _serves(member):
            membership.require_safe_restart(member.peer_url, members_from([member.peer_url]), member.in_quorum)
    elif member.founders:
        _allow_first_start("new", member.founders, changes)
    elif not join:
        return False
    elif not (in_turn or changes.check_mode):
        raise RestartMustWait
    else:
        changes.act("join etcd as a learner", lambda: _join_as_learner(member, changes))

    if member.etcdctl_script:
        with changes.locking(paths.STATE):
            changes.write(member.etcdctl_script)
    try:
        component.converge(member.component, changes, warn, in_turn)
    except Failure as failure:
        raise Failure(f"{failure}{_offer_to_rejoin(member)}", **failure.result) from failure
    if changes.check_mode:
        changes.unfinished |= os.path.exists(FIRST_START)
    elif facts.has_etcd_data(member.data_dir):
        with suppress(FileNotFoundError):
            os.unlink(FIRST_START)
    if any(peer.learner and peer.peer_url == member.peer_url for peer in members_from([member.peer_url])):
        changes.act("promote this etcd learner", lambda: membership.promote(member.peer_url, member.others))
    return True


def is_full(member: Member) -> bool:
    """Tells whether the cluster has the alarm NOSPACE. Returns False while the member does not serve."""
    try:
        return _serves(member) and alarms.NOSPACE in alarms.in_status(local().status())
    except EtcdError:
        return False


def free_space(member: Member, changes: Changes, warn: Warn) -> None:
    if is_full(member):
        warn("etcd has the alarm NOSPACE and takes no writes; if that comes back, raise etcd_quota")
        free = partial(defragmentation.free_space, local(), member.data_dir, warn)
        # The module of a killed run may still be at it.
        with changes.locking(paths.STATE):
            changes.act("compact and defragment etcd, and lift its alarm", free)


def _serves(member: Member) -> bool:
    """Leaves the metrics out, because a sound member has a newly planned port only after its restart."""
    return health.is_healthy(replace(member.component.health, metrics_urls=[]))


def _is_to_rejoin(member: Member) -> bool:
    if not member.rejoin or _serves(member):
        return False
    if not membership.others_have_quorum(member.peer_url, members_from(member.others)):
        raise Failure(f"etcd_rejoin: the others have no quorum without {member.name}, so its data stays where it is")
    return True


def _offer_to_rejoin(member: Member) -> str:
    """Returns advice to rejoin, but only if the member stays down and the others are known to hold the data."""
    broken = facts.has_etcd_data(member.data_dir) and not _serves(member)
    if not (broken and membership.others_have_quorum(member.peer_url, members_from(member.others))):
        return ""
    return (
        f"\nThe other members have a quorum. If this one's data is damaged, run again with etcd_rejoin={member.name}: "
        f"it joins anew, and its old data is kept in {member.data_dir}"
    )


def _was_removed(member: Member) -> bool:
    if _serves(member):
        return False
    members = members_from(member.others)
    listed = any(peer.peer_url == member.peer_url for peer in members)
    return not listed and any(Etcd(peer.client_url).is_healthy() for peer in members)


def _join_as_learner(member: Member, changes: Changes) -> None:
    # A running member without files may hold the data's last copy.
    listed = members_from([member.peer_url])
    if listed and not membership.others_have_quorum(member.peer_url, listed):
        raise Failure(
            "etcd runs here though its data is gone, and the others have no quorum without it; "
            "run the playbook backup before it stops, and then restore"
        )
    if systemd.status(member.component.unit).installed:
        systemd.control("stop", member.component.unit)
    if os.path.exists(remains := f"{member.data_dir}/member"):
        os.rename(remains, f"{remains}.left-{stamp(layout=FOR_NAMES)}")
    members = membership.add_learner(member.peer_url, member.others, member.lost)
    names = {member.name if peer.peer_url == member.peer_url else peer.name or f"{peer.id:x}": peer for peer in members}
    # A new cluster that was interrupted before it had a quorum cannot be joined, so its first start is completed.
    cluster_state = "existing" if any(peer.started for peer in members) else "new"
    _allow_first_start(cluster_state, {name: peer.peer_url for name, peer in names.items()}, changes)


def _allow_first_start(cluster_state: str, members: dict[str, str], changes: Changes) -> None:
    listed = ",".join(f"{name}={url}" for name, url in sorted(members.items()))
    if not changes.check_mode:
        variables = {"ETCD_INITIAL_CLUSTER_STATE": cluster_state, "ETCD_INITIAL_CLUSTER": listed}
        files.store(units.environment_file(FIRST_START, variables))
