"""Checks from a node that its kubelet is known to the API, and that a Service and the cluster's DNS answer."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._base import codec, timeouts
from .._base.errors import Failure, Warn, some
from .._host import network_probes, systemd
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._k8s.client import Access, Client, Object, Refused, Unreachable
from .._k8s.kinds import name_of
from . import stranded_pods

# A Service may still have the endpoint of a dead host, so one lost attempt proves nothing.
ATTEMPTS = 6
# This is longer than a dead API server stays an endpoint, and than flushed rules and routes take to come back.
WAIT_SECONDS = 60
_PROXY = "kube-proxy.service"


@dataclass(frozen=True)
class NodeCheck:
    name: str
    # These are the kubelet's own credentials.
    access: Access
    # These are the addresses of the Service `kubernetes` and of the cluster's DNS. An empty one is not checked.
    service: str
    dns: str
    # This name must resolve to `service`. If it is empty, any answer will do.
    dns_name: str
    # This collection runs the pod network. The user's own network may not be complete until after the run.
    own_network: bool


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module node_check."""
    converge(codec.loads(NodeCheck, call.params["spec"]), call.changes, call.warn)
    return call.changes.result()


def problems(check: NodeCheck) -> list[str]:
    """Returns the node's present problems for the status report."""
    try:
        client = Client(check.access, attempts=2)
        node = _own_node(client, check)
        stranded = stranded_pods.of(client, node) if check.own_network else []
    except Failure as failure:
        return [str(failure)]
    names = some([name_of(pod) for pod in stranded])
    found = [f"the pods {names} have addresses of the node's former range; replace them"] if stranded else []
    if not _is_routable(check):
        return found
    if fault := _retried(partial(_service_fault, check)):
        found.append(f"{fault}; boatyard.kube.bootstrap restores kube-proxy's rules")
    elif fault := _retried(partial(_dns_fault, check)):
        found.append(fault)
    return found


def converge(check: NodeCheck, changes: Changes, warn: Warn) -> None:
    if changes.check_mode and not systemd.status(systemd.KUBELET).running:
        changes.unfinished = True
        return
    seconds = 0 if changes.check_mode or not check.own_network else WAIT_SECONDS
    fault = _retried(partial(_kubelet_fault, check), 0 if changes.check_mode else WAIT_SECONDS, attempts=1)
    if fault and not changes.check_mode:
        raise Failure(fault)
    if not fault and check.service and not _is_routable(check):
        warn(f"{check.name} has no route to {check.service}, so Services and DNS cannot be checked from it")
    elif not fault:
        fault = _repair_services(check, changes, seconds) or _retried(partial(_dns_fault, check), seconds)
    if fault and changes.check_mode:
        changes.unfinished = True
    elif fault and check.own_network:
        raise Failure(fault, **changes.result())
    elif fault:
        warn(f"on {check.name}, {fault}. That is expected only until your network is complete")


def _repair_services(check: NodeCheck, changes: Changes, seconds: float) -> str:
    """Restarts kube-proxy if the Service does not answer, because it writes all its rules only when it starts."""
    probe = partial(_service_fault, check)
    fault = _retried(probe)
    if fault and systemd.status(_PROXY).running:
        changes.act(f"restart {_PROXY}, since {fault}", partial(systemd.control, "restart", _PROXY))
        fault = fault if changes.check_mode else _retried(probe, seconds)
    return fault and f"{fault}; see `journalctl -u kube-proxy`, and whether a firewall drops packets to the API servers"


def _own_node(client: Client, check: NodeCheck) -> Object:
    try:
        node = client.get(f"/api/v1/nodes/{check.name}")
    except Unreachable as error:
        raise Failure(f"its kubelet is cut off: {error}") from error
    except Refused as error:
        unknown = error.status == 401
        remedy = "run boatyard.kube.certificates" if unknown else "put Node in apiserver_authorization_mode"
        raise Failure(f"the API server refuses its kubelet ({error}); {remedy}") from error
    if node is None:
        raise Failure(f"the Node {check.name} is gone; boatyard.kube.bootstrap registers it again")
    return node


def _kubelet_fault(check: NodeCheck) -> str:
    try:
        _own_node(Client(check.access, attempts=1), check)
    except Failure as failure:
        return str(failure)
    return ""


def _is_routable(check: NodeCheck) -> bool:
    """Tells whether the host can test a Service. Without a route, only pods' packets reach kube-proxy's rules."""
    return bool(check.service) and network_probes.has_route(check.service)


def _service_fault(check: NodeCheck) -> str:
    fault = check.service and network_probes.connection_fault(check.service, 443)
    return fault and f"the Service kubernetes does not answer at {check.service} ({fault})"


def _dns_fault(check: NodeCheck) -> str:
    expected = check.service if check.dns_name else ""
    fault = check.dns and network_probes.dns_fault(check.dns, check.dns_name or "kubernetes.default", expected)
    remedy = "look at CoreDNS' pods, and whether packets with pod addresses pass between the nodes"
    return fault and f"the cluster's DNS at {check.dns} does not work ({fault}); {remedy}"


def _retried(probe: Callable[[], str], seconds: float = 0, attempts: int = ATTEMPTS) -> str:
    """Returns "" once the probe passes, or its last fault after at least `attempts` tries and `seconds`."""
    deadline = time.monotonic() + timeouts.stretched(seconds)
    while fault := probe():
        attempts -= 1
        if attempts <= 0 and time.monotonic() >= deadline:
            return f"{timeouts.ran_out(timeouts.stretched(seconds))}: {fault}" if seconds else fault
        time.sleep(0.3)
    return fault
