"""The steps that give etcd's free space back, for the playbooks `defragment` and `bootstrap`."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from .._base import paths
from .._base.errors import Failure, Warn, some
from .._base.formatting import readable_size
from .._base.timeouts import TimedOut
from .._host.waiting import wait_until
from . import alarms, contents, space
from .client import Etcd, EtcdError, Peer
from .membership import RECOVERY_SECONDS, has_quorum
from .space import Usage

WORK_SECONDS = 900
# A member may be unhealthy for this long, as during an election, before it counts as down.
GRACE_SECONDS = 15
# The log goes on growing beside the copy, in files of 64 MiB.
_SPARE_DISK = 128 * space.MIB
# The size in use shows what a compaction has freed only some commits later.
_COMMITS = 4
_EMPTY_DATABASE = 20 << 10


def ready_members(own: Etcd, warn: Warn) -> list[Peer]:
    """Returns the healthy voters, once none is being defragmented. Fails if the cluster cannot spare one of them."""
    members = own.members()
    voters = [peer for peer in members if not peer.learner]
    # A member goes on with its work when the run that asked for it is killed.
    wait_until(lambda: [f"{peer.name} is still being defragmented" for peer in voters if _is_busy(peer)], WORK_SECONDS)
    healthy: list[Peer] = []

    def lacking() -> list[str]:
        healthy[:] = [peer for peer in voters if Etcd(peer.client_url).is_healthy()]
        if healthy == voters or has_quorum(len(healthy) - 1, len(voters)):
            return []
        _refuse_corrupt(own)
        return [peer.title for peer in voters if peer not in healthy]

    with suppress(TimedOut):
        wait_until(lacking, GRACE_SECONDS)
    absent = [
        f"{peer.title} is {'a learner' if peer.learner else 'not healthy'}" for peer in members if peer not in healthy
    ]
    if not has_quorum(len(healthy), len(voters)):
        raise Failure("etcd has no quorum, or this host is cut off from it; run boatyard.kube.status")
    if has_quorum(len(healthy) - 1, len(voters)):
        for text in absent:
            warn(f"the etcd member {text}, so it is left out; if it is full, it raises the alarm NOSPACE again")
    elif absent:
        raise Failure(
            f"etcd cannot spare a member to defragment it, since {some(absent)}. Bring that back, or let "
            "boatyard.kube.bootstrap finish its joining. If it is gone for good, take it out with "
            "boatyard.kube.remove_node or, while etcd is full, with `etcdctl member remove`"
        )
    return healthy


def compact(members: list[Peer]) -> None:
    """Drops the history, and returns when each member has done so and tells how much it still uses."""
    revision = Etcd(members[0].client_url).status()["header"]["revision"]
    for peer in members:
        # A request that is refused as a repetition still waits for this member's compaction, and makes it commit.
        for _ in range(_COMMITS):
            try:
                Etcd(peer.client_url).ask("kv/compaction", {"revision": revision, "physical": True}, WORK_SECONDS)
            except EtcdError as error:
                if "has been compacted" not in str(error):
                    raise


def usages(members: list[Peer]) -> dict[str, Usage]:
    return {peer.name: space.usage_of(Etcd(peer.client_url)) for peer in members}


def estimated_after_compaction(members: list[Peer]) -> dict[str, Usage]:
    stored = _EMPTY_DATABASE + sum(kind.stored for kind in contents.by_kind(Etcd(members[0].client_url)).values())
    return {name: replace(usage, in_use=min(usage.in_use, stored)) for name, usage in usages(members).items()}


def is_due(usage: Usage) -> bool:
    """Half-empty pages count as in use, so a full member is tried whatever it seems to gain."""
    return usage.is_worth_defragmenting or not usage.has_room


def warn_of_pause(members: list[Peer], warn: Warn) -> None:
    if len(members) <= 2:
        count = "one member" if len(members) == 1 else "two members"
        warn(f"etcd has only {count} and none to spare, so the API pauses during a defragmentation")


def free_disk(data_dir: str) -> int:
    return shutil.disk_usage(f"{data_dir}/member/snap").free


def require_disk(free: Mapping[str, int], found: Mapping[str, Usage]) -> None:
    """etcd writes a copy of its data, and some releases crash if the disk fills up then. Both map members' names."""
    needed = {name: found[name].in_use + _SPARE_DISK for name in sorted(free)}
    if short := [
        f"{name} has {readable_size(free[name])} free and needs {readable_size(size)}"
        for name, size in needed.items()
        if free[name] < size
    ]:
        raise Failure(
            f"the disk of etcd's data has no room for the copy that defragmenting writes: {some(short)}; "
            "enlarge it, or move other files off it"
        )


def is_leader(peer: Peer) -> bool:
    return Etcd(peer.client_url).status().get("leader") == str(peer.id)


def defragment(peer: Peer, members: list[Peer]) -> None:
    """Returns when the member is healthy again. The check is a linearizable read, so it has caught up too."""
    member = Etcd(peer.client_url)
    if others := [other for other in members if other != peer]:
        wait_until(lambda: _hand_over_leadership(peer, others[0]), RECOVERY_SECONDS)
    try:
        member.ask("maintenance/defragment", seconds=WORK_SECONDS)
    except EtcdError as error:
        raise Failure(
            f"defragmenting {peer.name} did not finish: {error}. See `journalctl -u etcd` there; "
            "if it is still at work, the next run waits for it"
        ) from error
    lagging = [f"{peer.name} is defragmented, but is not healthy again; see `journalctl -u etcd` there"]
    wait_until(lambda: [] if member.is_healthy() else lagging, WORK_SECONDS)


def why_full(own: Etcd, found: Mapping[str, Usage], left_out: Collection[str] = ()) -> str:
    """Returns the message for members that have no room, or "". Those `left_out` were not to be defragmented."""
    full = {name: usage for name, usage in sorted(found.items()) if not usage.has_room}
    if not full:
        return ""
    sizes = (f"{name} ({readable_size(one.size)} of {readable_size(one.quota)})" for name, one in full.items())
    start = f"etcd's database is still full on {', '.join(sizes)}"
    if all(name in left_out and usage.defragmented.has_room for name, usage in full.items()):
        return f"{start}, which this run has left out; run boatyard.kube.defragment on all members"
    quota = max(full.values(), key=lambda usage: usage.size).larger_quota
    raising = f"set etcd_quota to {quota} (or raise quota-backend-bytes, if etcd_extra_args has it)"
    if os.path.exists(paths.RESTORING):
        return f"{start}; {raising}, and run boatyard.kube.restore again"
    return (
        f"{start}. The largest kinds of objects are {', '.join(contents.largest(contents.by_kind(own)))}. "
        "Either delete objects with `kubectl delete KIND`, which works for all but Pods, Namespaces and objects with "
        f"finalizers, and run boatyard.kube.defragment; or {raising}, and run boatyard.kube.bootstrap on all members"
    )


def require_writes(members: list[Peer]) -> None:
    """Each member checks a write against its own quota. A short lease is a write that leaves nothing behind."""

    def refusals() -> list[str]:
        try:
            for peer in members:
                Etcd(peer.client_url).ask("lease/grant", {"TTL": 2})
        except EtcdError as error:
            return [f"etcd takes no write, and {error}; run boatyard.kube.defragment again"]
        return []

    wait_until(refusals, GRACE_SECONDS)


def free_space(own: Etcd, data_dir: str, warn: Warn) -> None:
    """Does all steps for all members from this host, which can see only its own disk."""
    members = ready_members(own, warn)
    compact(members)
    found = usages(members)
    due = [peer for peer in members if is_due(found[peer.name])]
    require_disk({peer.name: free_disk(data_dir) for peer in due if peer.peer_url == own.peer_url}, found)
    if due:
        warn_of_pause(members, warn)
    while due:
        members = ready_members(own, warn)
        peer = min(due, key=is_leader)
        defragment(peer, members)
        due.remove(peer)
    if message := why_full(own, usages(members)):
        raise Failure(message)
    alarms.lift_nospace(own)
    require_writes(members)


def _is_busy(peer: Peer) -> bool:
    """Asks the metrics, since a member answers nothing else meanwhile."""
    try:
        return Etcd(peer.client_url).metric("etcd_disk_defrag_inflight") > 0
    except EtcdError:
        return False


def _refuse_corrupt(own: Etcd) -> None:
    """Under this alarm no member is healthy."""
    with suppress(EtcdError):
        if alarms.CORRUPT in alarms.in_status(own.status()):
            raise Failure(
                "etcd has the alarm CORRUPT, so it is not defragmented and no alarm is lifted; "
                "`etcdctl alarm list` names the member whose data differs"
            )


def _hand_over_leadership(peer: Peer, successor: Peer) -> list[str]:
    """Returns why the member may still lead. While a leader is defragmented, the whole cluster stalls."""
    try:
        if is_leader(peer):
            Etcd(peer.client_url).ask("maintenance/transfer-leadership", {"targetID": str(successor.id)})
    except EtcdError as error:
        return [f"{peer.name} cannot hand its leadership to {successor.name}: {error}"]
    return []
