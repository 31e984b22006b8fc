"""Checks from a node that packets with pod addresses reach other nodes and come back, full-size ones too."""

from __future__ import annotations

import glob
import ipaddress
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from .._base import codec
from .._base.errors import some
from .._host import files
from .._host.module_call import ModuleCall
from .._host.ping import SMALL, Pinger
from .._host.waiting import wait_until
from .peers import DIRECT, VXLAN, Report, family, gateway_of

# containerd keeps the pods' network namespaces here.
POD_NAMESPACES = "/run/netns/cni-*"
SECONDS = 1.5
# This is longer than flushed routes take to come back, and than a dead node stays Ready.
WAIT_SECONDS = 60
# A pod may have a firewall of its own, so a node is asked from this many before it counts as silent.
_PODS_TRIED = 2
_REMEDIES = {
    "tunnel": "let UDP port 4789 pass between the nodes",
    "direct": "if the link drops pod addresses, as a cloud's does, set network_encapsulation to vxlan",
    "size": "the path between the nodes carries less than their links' MTU; correct that, or lower network_mtu",
    "forwarding": "the node itself gets through, so see whether its firewall or net.*.forwarding stops its pods",
}


@dataclass(frozen=True)
class TrafficCheck:
    # These are the route controller's unit and the path of its report.
    unit: str
    report: str
    # Without pings, only what the controller could not set up is a fault.
    pings: bool
    everyone: bool
    # This is the value of network_encapsulation.
    encapsulation: str


@dataclass(frozen=True)
class Loss:
    peer: str
    source: str
    target: str
    # This is a key of _REMEDIES.
    cause: str
    size: int


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module pod_traffic."""
    check = codec.loads(TrafficCheck, call.params["spec"])
    if call.changes.check_mode:
        # This is no failure, since what a real run does before this check may mend it.
        for fault in faults(check):
            call.warn(f"at present, {fault}")
    else:
        wait_until(lambda: faults(check), WAIT_SECONDS)
    return call.changes.result()


def read(path: str) -> Report | None:
    """Returns None while the route controller does not run, or is that of an older release."""
    text = files.read(path)
    return codec.loads(Report, text) if text else None


def targets(report: Report, everyone: bool) -> list[str]:
    """Returns all other nodes, or the two beside this one in the order of names, which keeps the total linear.

    A node with an older controller is left out, since its bridge has no address until a pod has run there.
    """
    known = (name for name, peer in report.peers.items() if peer.ready and peer.encapsulation)
    ring = sorted({*known, report.node})
    place = ring.index(report.node)
    return sorted({*(ring if everyone else (ring[place - 1], ring[(place + 1) % len(ring)]))} - {report.node})


def faults(check: TrafficCheck) -> list[str]:
    report = read(check.report)
    if report is None:
        return []
    names = [name for name in targets(report, check.everyone) if check.pings and name not in report.faults]
    return setup_faults(report) + describe(report, losses(report, names, SECONDS))


def drift(check: TrafficCheck) -> list[str]:
    report = read(check.report)
    used = report.peers[report.node].encapsulation if report and report.node in report.peers else ""
    differs = used and check.encapsulation in (DIRECT, VXLAN) and used != check.encapsulation
    return [f"its encapsulation is {used}, and the inventory has {check.encapsulation}"] if differs else []


def setup_faults(report: Report) -> list[str]:
    """A route to a node that is not Ready is no fault, as that may be all that is left of a machine."""
    own = report.faults.get(report.node)
    found = [f"the pod network of {report.node} cannot be set up: {own}"] if own else []
    if own and "Unknown device type" in own and " type vxlan " in own:
        found[0] += "; its kernel lacks the module vxlan: install that, or set network_encapsulation to none"
    itself = report.peers.get(report.node)
    if itself and itself.ready and itself.routes and not any(itself.routes.values()):
        found.append(
            f"no route leads to the pods of {report.node}, since its Node has no InternalIP in the family of "
            f"{some(list(itself.routes))}; see what its kubelet or the cloud controller reports"
        )
    names = sorted(name for name in report.faults if name != report.node and report.peers[name].ready)
    if names:
        is_tunnelled = report.node in report.peers and report.peers[report.node].encapsulation == VXLAN
        remedy = (
            f"{names[0]} has no tunnel: run boatyard.kube.bootstrap on it, or replace it if it came from userdata"
            if is_tunnelled and report.peers[names[0]].encapsulation != VXLAN
            else "direct routes need one link; set network_encapsulation to vxlan"
        )
        found.append(f"{report.node} has no route to the pods of {some(names)} ({report.faults[names[0]]}); {remedy}")
    return found


def losses(report: Report, names: list[str], seconds: float) -> list[Loss]:
    own = report.peers.get(report.node)
    found: list[Loss] = []
    for cidr in [cidr for cidr, address in own.routes.items() if address] if own and names else ():
        gateways = {
            gateway_of(theirs): name
            for name in names
            for theirs, address in report.peers[name].routes.items()
            if address and family(theirs) == family(cidr)
        }
        found += _losses_in_family(report, cidr, gateways, seconds)
    return found


def describe(report: Report, found: list[Loss]) -> list[str]:
    lines = []
    for cause, remedy in _REMEDIES.items():
        if same := [loss for loss in found if loss.cause == cause]:
            first, names = same[0], sorted({loss.peer for loss in same})
            what = f"packets of {first.size} bytes do" if cause == "size" else "pod traffic does"
            lines.append(
                f"{what} not pass between {report.node} and {some(names)} "
                f"(a ping from {first.source} to {first.target} gets no answer); {remedy}"
            )
    return lines


def _losses_in_family(report: Report, cidr: str, gateways: dict[str, str], seconds: float) -> Iterator[Loss]:
    """Asks from the node's bridge, and then from a pod, whose packets the node also has to forward."""
    own, source = report.peers[report.node], gateway_of(cidr)

    def lost(address: str, sender: str, cause: str, size: int) -> Loss:
        return Loss(gateways[address], sender, address, cause, size)

    def path(address: str) -> str:
        return "tunnel" if own.encapsulation == report.peers[gateways[address]].encapsulation == VXLAN else "direct"

    try:
        with closing(Pinger(source)) as pinger:
            silent = pinger.silent(gateways, SMALL, seconds) if pinger.source == source else set(gateways)
            too_large = pinger.silent(gateways.keys() - silent, own.mtu, seconds)
    except OSError:
        # The bridge has lost its address, which the controller puts back.
        silent, too_large = set(gateways), set()
    yield from (lost(address, source, path(address), SMALL) for address in sorted(silent))
    yield from (lost(address, source, "size", own.mtu) for address in sorted(too_large))
    remaining, size = gateways.keys() - silent - too_large, 0
    for _, pod in zip(range(_PODS_TRIED), _pods(cidr)):
        source, size = pod.source, min(pod.mtu, own.mtu)
        if not (remaining := pod.silent(remaining, size, seconds)):
            break
    yield from (lost(address, source, "forwarding", size) for address in sorted(remaining) if size)


def _pods(cidr: str) -> Iterator[Pinger]:
    """Yields the running pods of this range that can ping their own node. Nothing in them is changed."""
    gateway, network = gateway_of(cidr), ipaddress.ip_network(cidr)
    for namespace in sorted(glob.glob(POD_NAMESPACES))[:10]:
        with suppress(OSError), closing(Pinger(gateway, namespace)) as pinger:
            if ipaddress.ip_address(pinger.source) in network and not pinger.silent([gateway], SMALL, 0.3):
                yield pinger
