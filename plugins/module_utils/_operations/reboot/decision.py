"""Decides what a host's turn consists of, and whether the run may start."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Optional

from ..._base.errors import InvalidInput, some
from ..._components.common.context import HostState
from ..._k8s.client import Object
from ..._nodes.drain import is_cordoned_by_us
from ..._pki import key_record
from ..._pki.rotation import rotation_record
from ..status.findings import Finding, host_problems
from ..status.inspection import DEFINING_UNITS, Inspection, Unit, registered, why_unready
from ..status.report import grouped
from . import progress
from .host import Reading
from .options import RebootOptions

# An older record says nothing of whether the user still counts that reboot.
RESUME_SECONDS = 24 * 3600
# A turn is left out, made whole, or taken up after its reboot: before the user's tasks, or after them.
NOT_NEEDED, DONE_EARLIER, WHOLE, AFTER_REBOOT, AFTER_TASKS = "not needed", "done earlier", "whole", "after", "last"


@dataclass(frozen=True)
class Turn:
    course: str = NOT_NEEDED
    reading: Optional[Reading] = None
    # These would keep the run from starting even if the host had no turn.
    problems: list[str] = field(default_factory=list)
    is_controller: bool = False

    @property
    def is_due(self) -> bool:
        return self.course not in (NOT_NEEDED, DONE_EARLIER)

    @property
    def is_unfinished(self) -> bool:
        return bool(self.reading and self.reading.progress and self.reading.progress.stage != progress.DONE)


@dataclass(frozen=True)
class Host:
    state: HostState | None
    inspection: Inspection | None
    # This is None for a control plane or an etcd host that is not in the run.
    turn: Turn | None = None
    errors: list[str] = field(default_factory=list)


def course(reading: Reading, options: RebootOptions) -> str:
    known = reading.progress
    if reading.reasons or reading.updates:
        return WHOLE
    if known is None:
        return NOT_NEEDED if options.only_if_needed else WHOLE
    counts = options.resume and abs(reading.time - known.time) < RESUME_SECONDS
    has_rebooted = counts and known.stage != progress.DRAINING and known.boot_id != reading.boot_id
    if known.stage == progress.DONE:
        return DONE_EARLIER if has_rebooted else NOT_NEEDED if options.only_if_needed else WHOLE
    if known.stage == progress.UNCORDONING and (has_rebooted or options.only_if_needed):
        return AFTER_TASKS
    return AFTER_REBOOT if has_rebooted else WHOLE


def described(turn: Turn, options: RebootOptions) -> str:
    if turn.course != WHOLE or turn.reading is None:
        return {
            NOT_NEEDED: "skip it: it needs no reboot",
            DONE_EARLIER: "skip it: the last run, which did not end, has rebooted it (reboot_resume)",
        }.get(turn.course, "put it back in service: the last run did not get that far")
    reasons, updates = turn.reading.reasons, turn.reading.updates
    reboot = "reboot it" if not options.only_if_needed else "reboot it if it then needs that"
    steps = [
        *(["finish what the last run began"] if turn.is_unfinished else []),
        *([f"update {some(updates)}"] if updates else []),
        f"reboot it, since {' and '.join(reasons)}" if reasons else reboot,
    ]
    return "; ".join(steps)


def check(hosts: Mapping[str, Host], options: RebootOptions) -> None:
    turns = {name: host.turn for name, host in hosts.items() if host.turn}
    found = [(name, problem) for name, turn in turns.items() for problem in turn.problems]
    if any(turn.is_due for turn in turns.values()):
        # The host of an interrupted turn goes first. What it causes elsewhere is checked again at each later turn.
        resumes = any(turn.is_unfinished for turn in turns.values())
        found += () if options.ignore_health else _overtaken(hosts)
        nodes = registered({name: host.inspection for name, host in hosts.items() if host.inspection})
        for name, host in hosts.items():
            node = (nodes or {}).get(host.state.member.name) if host.state and host.state.member else None
            found += ((name, problem) for problem in _unsafe(host, node, resumes))
            ailments = () if options.ignore_health else _ailments(host, node, resumes, nodes is not None)
            found += ((name, f"{text}. Mend that first, or set reboot_ignore_health") for text in ailments)
        found += _other_operations(hosts)
    if found:
        raise InvalidInput(*grouped(found))


def _overtaken(hosts: Mapping[str, Host]) -> Iterator[Finding]:
    """What broke a worker, such as an update, must not reach the control planes before that worker is well again."""
    due = {name: (host.turn, host.state.member) for name, host in hosts.items() if host.turn and host.state}
    single = {name for name, (_, member) in due.items() if member and (member.control_plane or member.etcd)}
    if any(due[name][0].is_due for name in single):
        for name in (name for name, (turn, _) in due.items() if turn.is_unfinished and name not in single):
            yield (
                name,
                "its turn is unfinished, and control planes or etcd hosts would go first; finish it with --limit",
            )


def _unsafe(host: Host, node: Object | None, resumes: bool) -> Iterator[str]:
    turn, state, found = host.turn, host.state, host.inspection
    if not (turn and turn.is_due and turn.reading and state and state.member):
        return
    if found is None:
        yield from host.errors
        return
    if not found.is_built:
        yield "it is not built; leave it out with --limit"
        return
    if turn.is_controller and turn.course == WHOLE:
        yield "Ansible runs on it, and would end with the reboot; leave it out with --limit, and run from elsewhere"
    for name, wanted in zip(DEFINING_UNITS, (state.member.etcd, state.member.control_plane, state.member.node)):
        if name in found.units and not wanted:
            yield f"it runs {name}, which its groups do not call for; correct the inventory"
    if "kube_node_name" in state.changes:
        yield "kube_node_name: its node is {}, not {}; put that back".format(*state.changes["kube_node_name"])
    if unfinished := [name for name, unit in found.units.items() if unit.unfinished]:
        yield f"a run did not finish with {some(unfinished)}, which a boot would start on untried files; run it again"
    if broken := [name for name in turn.reading.half_installed if name not in turn.reading.updates]:
        yield f"{some(broken)} is half installed; run `dpkg --configure -a`, or set reboot_update_packages"
    if node and _is_cordoned_by_a_run(node) and not turn.is_unfinished:
        yield "its node is still cordoned by an upgrade or a removal; run that again"
    if turn.course == WHOLE and (turn.is_unfinished or not resumes):
        yield from turn.reading.obstacles


def _ailments(host: Host, node: Object | None, resumes: bool, nodes_are_known: bool) -> Iterator[str]:
    member = host.state.member if host.state else None
    if host.turn and host.turn.is_unfinished:
        return
    if host.inspection is None:
        yield from host.errors
        return
    # `_unsafe` names the unfinished units of the hosts that are to reboot.
    troubles = host.inspection.troubles
    units = {name: Unit(troubles.get(name, "")) for name in host.inspection.units}
    of_network = [] if resumes else host.inspection.node_problems
    yield from host_problems(replace(host.inspection, units=units, node_problems=of_network, renewal_problems=[]))
    if node and (reason := why_unready(node)):
        yield f"its node is not Ready: {reason.rstrip('.')}"
    if node and _is_cordoned_by_a_run(node) and not host.turn:
        yield "its node is cordoned by another run, which is going on or did not end"
    if member and member.node and member.registers and nodes_are_known and not node and "kubelet" in units:
        yield f"there is no node {member.name}"


def _other_operations(hosts: Mapping[str, Host]) -> Iterator[Finding]:
    states = {name: host.state for name, host in hosts.items() if host.state}
    if any(state.pki.phase != rotation_record.DONE for state in states.values()):
        yield "", "a CA rotation is in progress; finish it with boatyard.kube.rotate_ca"
    if any(state.pki.key_state.phase != key_record.DONE for state in states.values()):
        yield "", "a rotation of the encryption key is in progress; finish it with boatyard.kube.rotate_encryption_key"
    for name, state in states.items():
        if state.facts and state.facts.restoring:
            yield name, "a restore is unfinished; run the playbook restore again"


def _is_cordoned_by_a_run(node: Object) -> bool:
    return is_cordoned_by_us(node) and bool(node["spec"].get("unschedulable"))
