"""Decides how a restore goes back to a snapshot that a member's timer took. It does no I/O."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._base.errors import InvalidInput, Problems, some
from ..._base.formatting import elapsed
from ..._base.versions import version
from ..._cluster.version_choice import ETCD
from ..._components.common import etcd_checks, immutable_settings
from ..._components.common.context import HostState
from ..._etcd import snapshot_folder
from ..._etcd.snapshot_folder import Record, Snapshot
from . import decision
from .decision import COMPLETE, Decision
from .progress import DONE, Progress, RestoreState

NEWEST = "newest"
# Within this time of a finished restore, the same request is taken for a rerun. Later it is refused as unclear.
RERUN_SECONDS = 86400
# A host's clock may be this far ahead of the controller's.
_CLOCK_SECONDS = 600


@dataclass(frozen=True)
class Request:
    # This is a snapshot's name, or NEWEST.
    asked: str
    confirmed: bool
    # This is the attempt of the finished restore after which the user wants to go back once more.
    again: str = ""


@dataclass(frozen=True)
class Listing:
    """The snapshots on one host."""

    folder: str
    snapshots: list[Snapshot]


def read_name(text: str) -> str:
    name = NEWEST if text.lower() == NEWEST else text.removesuffix(".db")
    if name != NEWEST and not snapshot_folder.is_name(name):
        raise InvalidInput(f"{text!r} is neither {NEWEST} nor a name such as 20260301T000412Z-cp1, as status lists it")
    return name


def decide(
    host_states: Mapping[str, HostState],
    restore_states: Mapping[str, RestoreState],
    listings: Mapping[str, Listing],
    request: Request,
) -> Decision:
    """The decision has the snapshot's name in place of a backup's id."""
    known = [(state.progress, state.age) for state in restore_states.values() if state.progress]
    pending = any(progress.phase != DONE for progress, _ in known)
    healthy = any(state.etcd_healthy for state in host_states.values())
    if known and not pending:
        last, age = min(known, key=lambda pair: pair[1])
        is_same = snapshot_folder.is_name(last.backup) and request.asked in (NEWEST, last.backup)
        if is_same and request.again != last.attempt:
            return _repeated(last, age, healthy)
    # An unfinished restore goes on with its own snapshot, though a newer one may have been taken.
    name = request.asked if request.asked != NEWEST else _begun(restore_states) or _newest(listings)
    chosen = decision.decide(host_states, restore_states, name, in_place=True, replaces_working=True)
    if chosen.mode == decision.REPLACE:
        holders(listings, name)
        if healthy and not pending:
            _refuse_other_members(host_states, chosen.members.values())
        if not request.confirmed:
            raise InvalidInput(
                f"going back to the snapshot {name} loses every change since. Set restore_confirm=true to go on"
            )
    return chosen


def refuse_as_backup(restore_states: Mapping[str, RestoreState], asked: str) -> None:
    """Stops the restore of a backup if what is `asked` for, or else what a killed run has begun, is a snapshot."""
    name = asked or _begun(restore_states)
    if snapshot_folder.is_name(name):
        raise InvalidInput(f"{name} is a member's snapshot, not a backup; run again with restore_snapshot={name}")


def holders(listings: Mapping[str, Listing], name: str) -> dict[str, Snapshot]:
    """Returns the snapshot by host. Several have it if they share a folder."""
    found = {host: item for host in sorted(listings) for item in listings[host].snapshots if item.name == name}
    if not found:
        raise InvalidInput(f"restore_snapshot: no etcd host has {name}; {others(listings, name)}")
    return found


def others(listings: Mapping[str, Listing], name: str) -> str:
    usable = {item.name for listing in listings.values() for item in listing.snapshots if not item.fault}
    return f"the other snapshots are {some(sorted(usable - {name}, reverse=True), 15) or 'none'}"


def how_to_repeat(attempt: str) -> str:
    return f"To go back once more, and lose every change since, add restore_again={attempt}"


def check(record: Record, host_states: Mapping[str, HostState], allowed: Collection[str], problems: Problems) -> None:
    """Compares a snapshot's record with what the hosts are to run."""
    for wanted in (state.versions[ETCD] for state in host_states.values() if state.member and state.member.etcd):
        if version(wanted).series != version(record.etcd_version).series:
            problems.add(f"it is of etcd {record.etcd_version}, and the cluster is to run {wanted}")
    control_planes = _control_planes(host_states)
    for state in control_planes:
        saved, present = (version(settings[immutable_settings.VERSION]) for settings in (record.settings, state.shared))
        if present.minor - saved.minor not in (0, 1):
            problems.add(f"it is of Kubernetes {saved}, whose objects an API server {present} may not read")
        for variable in immutable_settings.OF_OBJECTS:
            before, now = record.settings[variable], state.shared[variable]
            if before != now and variable not in allowed:
                problems.add(f"it was taken with {variable} {before or 'unset'}, not {now or 'unset'}")
    for authority, fingerprints in record.authorities.items():
        if not any(state.pki.knows(authority, fingerprints) for state in control_planes):
            problems.add(
                f"no control plane has had its {authority}.crt, so it is another cluster's, or the keys are lost; "
                "only a backup brings those back"
            )


def warnings(record: Record, host_states: Mapping[str, HostState]) -> Iterator[str]:
    latest = max(_control_planes(host_states), key=lambda state: (state.pki.serial, len(state.pki.digests)))
    if any(latest.pki.authorities.get(authority) != found for authority, found in record.authorities.items()):
        yield "the CAs were rotated after the snapshot and stay; tokens in its Secrets may be void"
    saved, present = (version(settings[immutable_settings.VERSION]) for settings in (record.settings, latest.shared))
    if saved.series != present.series:
        yield f"the snapshot is of Kubernetes {saved}; its objects come back, and the programs stay at {present}"


def _begun(restore_states: Mapping[str, RestoreState]) -> str:
    """Returns the snapshot of an unfinished restore, or ""."""
    pending = (state.progress for state in restore_states.values() if state.progress and state.progress.phase != DONE)
    return max((progress.backup for progress in pending if snapshot_folder.is_name(progress.backup)), default="")


def _control_planes(host_states: Mapping[str, HostState]) -> Sequence[HostState]:
    return [state for state in host_states.values() if state.member and state.member.control_plane]


def _repeated(last: Progress, age: float, healthy: bool) -> Decision:
    if healthy and age < RERUN_SECONDS:
        return Decision(COMPLETE, last.backup, last.attempt, last.members)
    raise InvalidInput(
        f"the cluster went back to the snapshot {last.backup} {elapsed(age)} ago, so this may be a rerun. "
        + how_to_repeat(last.attempt)
    )


def _newest(listings: Mapping[str, Listing]) -> str:
    """A damaged snapshot counts too, because only the user may choose an older state."""
    names = [item.name for listing in listings.values() for item in listing.snapshots]
    if not names:
        folders = sorted({listing.folder for listing in listings.values()})
        raise InvalidInput(f"restore_snapshot: {some(sorted(listings))} has no snapshot in {some(folders)}")
    if Snapshot(max(names)).taken_at > time.time() + _CLOCK_SECONDS:
        raise InvalidInput(
            f"restore_snapshot: {max(names)} is dated in the future, so the newest is not known; give a name: "
            + others(listings, max(names))
        )
    return max(names)


def _refuse_other_members(host_states: Mapping[str, HostState], peer_urls: Collection[str]) -> None:
    peers = etcd_checks.members_in(host_states.values())
    if left_out := [peer.title for peer in peers if peer.started and peer.peer_url not in peer_urls]:
        raise InvalidInput(
            f"etcd works, and its member {some(left_out)} is not in the inventory, so it would keep the newer state. "
            "Put it in, or if it is gone for good, take it out with the playbook remove_node"
        )
