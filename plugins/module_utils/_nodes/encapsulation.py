"""Chooses the encapsulation of the routed network, and switches a running cluster, from a control plane."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._base import codec
from .._base.errors import Failure, Warn, some
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._host.waiting import wait_until
from .._k8s import apply
from .._k8s.client import Access, Client, connect
from . import encapsulation_record, nodes, peers, pod_traffic
from .encapsulation_record import Record
from .peers import DIRECT, VXLAN

AUTO = "auto"
FOLLOW_SECONDS = 60
# A node is asked for this long, since its routes may be set a moment after those of the control plane.
TRIAL_SECONDS = 4


@dataclass(frozen=True)
class Encapsulation:
    access: Access
    wanted: str
    # The run knows of this many nodes, and whether their addresses are in one subnet.
    nodes: int
    share_a_link: bool
    # This is the report of the control plane's own route controller.
    report: str
    # Before the controllers run, only a missing record is written.
    controllers_run: bool


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module encapsulation."""
    converge(codec.loads(Encapsulation, call.params["spec"]), call.changes, call.warn)
    return call.changes.result()


def first_record(plan: Encapsulation) -> Record:
    """A single node starts with VXLAN, because nodes from userdata may join it on any network, with no run."""
    if plan.wanted != AUTO:
        return Record(plan.wanted)
    return Record(DIRECT if plan.share_a_link and plan.nodes > 1 else VXLAN, final=not plan.share_a_link)


def converge(plan: Encapsulation, changes: Changes, warn: Warn) -> None:
    client = connect(plan.access, changes.check_mode)
    record = (encapsulation_record.read(client) if client else None) or first_record(plan)
    changes.unfinished |= client is None
    if not plan.controllers_run:
        if client is None:
            apply.report(None, record.config_map, changes)
        elif client.get(encapsulation_record.PATH) is None:
            _write(client, record, changes)
    elif client is None:
        return
    elif plan.wanted == AUTO:
        if not record.final:
            _choose(client, plan, record, changes)
    elif record.encapsulation != plan.wanted:
        _switch(client, plan, record, changes, warn)
    elif not record.final:
        _write(client, Record(plan.wanted), changes)


def _choose(client: Client, plan: Encapsulation, record: Record, changes: Changes) -> None:
    listed = list(client.items("/api/v1/nodes"))
    # Once machines from userdata run pods, a trial could cut them off.
    of_inventory = sum(nodes.ANNOTATION in node["metadata"].get("annotations", {}) for node in listed)
    if record.encapsulation == VXLAN and of_inventory < len(listed):
        # The run that adds a second node settles it, or a later one would switch once those machines are gone.
        if of_inventory > 1:
            _write(client, Record(VXLAN), changes)
        return
    if sum(peers.peer_of(node).ready for node in listed) < 2:
        if changes.check_mode and plan.nodes > len(listed):
            changes.note("try whether direct routes carry pod addresses")
        else:
            _move(client, plan, Record(VXLAN, final=False), changes)
        return
    obstacle = _obstacle_to_trial(plan)
    if not obstacle and changes.check_mode:
        changes.note("try whether direct routes carry pod addresses")
        return
    if not obstacle:
        _move(client, plan, Record(DIRECT, final=False), changes)
        if causes := list(_unreached(plan).values()):
            obstacle = f"with direct routes {causes[0].partition('; ')[0]}"
    if obstacle:
        changes.note(f"choose VXLAN, since {obstacle}")
    _move(client, plan, Record(VXLAN if obstacle else DIRECT), changes)


def _obstacle_to_trial(plan: Encapsulation) -> str:
    """Direct routes are chosen only when they have been seen to work."""
    if not plan.share_a_link:
        return "the nodes are not on one link"
    report = pod_traffic.read(plan.report)
    if report is None or report.node not in report.peers:
        return "the control plane has no pod address to try direct routes with"
    return ""


def _switch(client: Client, plan: Encapsulation, record: Record, changes: Changes, warn: Warn) -> None:
    """Goes back if a node that answered before no longer does."""
    if changes.check_mode:
        _write(client, Record(plan.wanted), changes)
        return
    before = _unreached(plan)
    try:
        _move(client, plan, Record(plan.wanted), changes)
        if lost := [cause for name, cause in _unreached(plan).items() if name not in before]:
            raise Failure(lost[0])
    except Failure as failure:
        outcome = f"The cluster is back at {record.encapsulation}"
        try:
            _move(client, plan, record, changes)
        except Failure as second:
            outcome = f"Going back to {record.encapsulation} failed too: {second}"
        raise Failure(
            f"network_encapsulation: with {plan.wanted}, {failure}. {outcome}", **changes.result()
        ) from failure
    warn("running pods keep their former MTU, so large UDP packets to or from them may be lost until you restart them")


def _write(client: Client, record: Record, changes: Changes) -> None:
    objects, wanted = apply.Objects(client), record.config_map
    before = objects.get(wanted)
    apply.report(before, objects.apply(wanted, before, changes.check_mode), changes)


def _move(client: Client, plan: Encapsulation, record: Record, changes: Changes) -> None:
    """Writes the record, and waits until every Ready node with a controller of this release has followed it."""

    def unmet() -> list[str]:
        known, report = encapsulation_record.peers_in(client), pod_traffic.read(plan.report)
        ready = {name: peer for name, peer in sorted(known.items()) if peer.ready and peer.encapsulation}
        where = "see `journalctl -u boatyard-routes` there"
        if behind := [name for name, peer in ready.items() if peer.encapsulation != record.encapsulation]:
            causes = pod_traffic.setup_faults(report)[:1] if report and report.node in behind else []
            return [f"{some(behind)} did not switch to {record.encapsulation}; {where}", *causes]
        if report and any(report.peers.get(name) != peer for name, peer in ready.items()):
            return [f"the routes of {report.node} do not follow the Nodes; {where}"]
        return []

    _write(client, record, changes)
    if not changes.check_mode:
        wait_until(unmet, FOLLOW_SECONDS)


def _unreached(plan: Encapsulation) -> dict[str, str]:
    """Returns the cause for each node that this one does not reach. A lost full-size packet is no matter of choice."""
    report = pod_traffic.read(plan.report)
    if report is None:
        return {}
    names = pod_traffic.targets(report, everyone=True)
    causes = {
        name: f"{report.node} has no route to the pods of {name} ({fault})"
        for name, fault in report.faults.items()
        if name != report.node and report.peers[name].ready
    }
    for loss in pod_traffic.losses(report, [name for name in names if name not in causes], TRIAL_SECONDS):
        if loss.cause in ("direct", "tunnel"):
            causes[loss.peer] = pod_traffic.describe(report, [loss])[0]
    return causes
