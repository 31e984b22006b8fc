"""What the playbook `defragment` does on the etcd hosts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..._base import paths
from ..._base.errors import Failure
from ..._base.options import BOOLEAN, option
from ..._etcd import alarms, client, defragmentation
from ..._etcd.space import Usage
from ..._host import state
from ..._host.module_call import ModuleCall


@dataclass(frozen=True)
class DefragmentOptions:
    force: bool = option(BOOLEAN, False, "Whether members with little to gain are defragmented too.")


@dataclass(frozen=True)
class Host:
    """What the stage `read` has found on one host of the run."""

    problem: str = ""
    peer_url: str = ""
    healthy: bool = False
    free_disk: int = 0
    force: bool = False


@dataclass(frozen=True)
class Run:
    """Each stage gets this, and returns it with what it has added. Members are known by their names."""

    hosts: list[Host] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    # These are the healthy members after the compaction, and at the end. Check mode estimates both.
    before: dict[str, Usage] = field(default_factory=dict)
    after: dict[str, Usage] = field(default_factory=dict)
    # These healthy members have no host in the run.
    left_out: list[str] = field(default_factory=list)
    # These are the peer URLs of those that are to be defragmented.
    due: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    alarm_lifted: bool = False
    why_full: str = ""


def read(run: Run, call: ModuleCall) -> Run:
    own = client.local()
    if not own.peer_url:
        raise Failure(
            "it has no etcd that boatyard.kube.bootstrap has built, and another tool's is left alone; "
            "if the host is new, run bootstrap first"
        )
    if fault := client.credential_fault():
        raise Failure(fault)
    # The module of a killed run may still be at work.
    with call.changes.locking(paths.STATE):
        return replace(run, hosts=[Host(peer_url=own.peer_url, healthy=own.is_healthy(), free_disk=_free_disk())])


def compact(run: Run, call: ModuleCall) -> Run:
    own = client.local()
    healthy, hosts = defragmentation.ready_members(own, call.warn), {host.peer_url: host for host in run.hosts}
    if call.check_mode:
        before = defragmentation.estimated_after_compaction(healthy)
    else:
        defragmentation.compact(healthy)
        before = defragmentation.usages(healthy)
    in_run = {peer.name: hosts[peer.peer_url] for peer in healthy if peer.peer_url in hosts}
    due = [name for name, host in in_run.items() if host.force or defragmentation.is_due(before[name])]
    defragmentation.require_disk({name: in_run[name].free_disk for name in due}, before)
    # A running cluster always has some history, which its API servers drop every few minutes. That alone is no change.
    if due:
        call.changes.note("compact etcd")
        defragmentation.warn_of_pause(healthy, call.warn)
    members = sorted(peer.name or peer.peer_url for peer in own.members())
    left_out, urls = sorted(before.keys() - in_run.keys()), [in_run[name].peer_url for name in due]
    return replace(run, members=members, before=before, left_out=left_out, due=urls)


def follower(run: Run, call: ModuleCall) -> Run:
    return _defragment(run, call, even_the_leader=False)


def leader(run: Run, call: ModuleCall) -> Run:
    return _defragment(run, call, even_the_leader=True)


def finish(run: Run, call: ModuleCall) -> Run:
    own = client.local()
    healthy = defragmentation.ready_members(own, call.warn)
    after = defragmentation.usages(healthy)
    if call.check_mode:
        after = {name: usage.defragmented if name in run.done else usage for name, usage in run.before.items()}
    if why_full := defragmentation.why_full(own, after, run.left_out):
        return replace(run, after=after, why_full=why_full)
    if has_alarm := alarms.NOSPACE in alarms.in_status(own.status()):
        call.changes.act("lift the alarm NOSPACE", lambda: alarms.lift_nospace(own))
    if not call.check_mode:
        defragmentation.require_writes(healthy)
    return replace(run, after=after, alarm_lifted=has_alarm)


def _defragment(run: Run, call: ModuleCall, even_the_leader: bool) -> Run:
    own = client.local()
    with call.changes.locking(paths.STATE):
        healthy = defragmentation.ready_members(own, call.warn)
        peer = next((peer for peer in healthy if peer.peer_url == own.peer_url), None)
        if peer is None:
            raise Failure("this etcd member has become unhealthy; see `journalctl -u etcd`, and run this again")
        if defragmentation.is_leader(peer) and not even_the_leader:
            return run
        defragmentation.require_disk({peer.name: _free_disk()}, run.before)
        call.changes.act(f"defragment {peer.name}", lambda: defragmentation.defragment(peer, healthy))
    return replace(run, done=[*run.done, peer.name])


def _free_disk() -> int:
    return defragmentation.free_disk(state.planned("etcd")["records"]["data_dir"])


STAGES: dict[str, Callable[[Run, ModuleCall], Run]] = {
    stage.__name__: stage for stage in (read, compact, follower, leader, finish)
}
