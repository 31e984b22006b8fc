"""The stages of a reboot that run on the host itself."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Optional

from ..._base import codec, paths
from ..._base.errors import Failure, Warn, some
from ..._host import package_updates
from ..._host.files import Changes
from ..._host.waiting import wait_until
from ..._nodes import node_check, pod_traffic
from ..status import inspect_host
from . import availability, need, progress
from .progress import Progress


@dataclass(frozen=True)
class Request:
    package_manager: str
    proxy_environment: dict[str, str] = field(default_factory=dict)
    update_packages: bool = False
    only_if_needed: bool = False
    timeout: float = 600
    peers: availability.Peers = field(default_factory=availability.Peers)
    node: Optional[node_check.NodeCheck] = None
    traffic: Optional[pod_traffic.TrafficCheck] = None


@dataclass(frozen=True)
class Reading:
    boot_id: str
    time: float = 0
    progress: Optional[Progress] = None
    # These say why it needs a reboot, and which packages have updates. Each is read only if a variable asks for it.
    reasons: list[str] = field(default_factory=list)
    updates: list[str] = field(default_factory=list)
    half_installed: list[str] = field(default_factory=list)
    # These say why etcd or the API cannot do without the host.
    obstacles: list[str] = field(default_factory=list)


def read(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    # The update of a killed run may still be going on.
    with changes.locking(paths.STATE):
        reading = Reading(
            progress.boot_id(),
            time.time(),
            progress.load(),
            _reasons(request),
            _updates(request, changes, warn),
            package_updates.half_installed(request.package_manager),
            availability.obstacles(request.peers),
        )
    return {"reading": codec.dumps(reading)}


def begin(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    availability.require(request.peers)
    _save(progress.DRAINING, changes)
    return {}


def update(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    with changes.locking(paths.STATE):
        due = _updates(request, changes, warn)
        if due and not changes.check_mode:
            package_updates.install(request.package_manager, request.proxy_environment)
            if left := _updates(request, changes, warn):
                warn(f"{some(left, 20)} could not be updated; {request.package_manager} tells why")
            due = [name for name in due if name not in left]
    if due:
        changes.note(f"update {some(due, 20)}")
    return {"packages": due}


def leave(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    """Decides whether the host reboots, and does what must come right before that."""
    reasons = _reasons(request)
    if request.only_if_needed and not reasons:
        return {"reboots": False, "reasons": []}
    availability.require(request.peers)
    availability.hand_over_address(request.peers, changes)
    _save(progress.REBOOTING, changes)
    return {"reboots": True, "reasons": reasons}


def await_health(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    if not changes.check_mode:
        known = progress.load()
        if known and known.stage == progress.REBOOTING and known.boot_id == progress.boot_id():
            raise Failure(f"the host has not rebooted: its boot id is still {known.boot_id}")
        wait_until(_unhealthy, request.timeout)
        # CoreDNS may have no place to run until this node is uncordoned.
        _await_network(replace(request, node=request.node and replace(request.node, dns="")))
        if known and known.stage == progress.REBOOTING:
            availability.await_clients(request.peers, known.time)
        if kernel := need.unused_kernel():
            warn(f"after its turn, {kernel}; see which kernel the boot loader chooses")
    return {"boot_id": progress.boot_id()}


def resume_service(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    _save(progress.UNCORDONING, changes)
    return {}


def finish(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    if not changes.check_mode:
        # The user's tasks have run since the last look.
        wait_until(_unhealthy, request.timeout)
        _await_network(replace(request, traffic=None))
    _save(progress.DONE, changes)
    return {}


def forget(request: Request, changes: Changes, warn: Warn) -> dict[str, Any]:
    if not changes.check_mode:
        progress.forget()
    return {}


def _save(stage: str, changes: Changes) -> None:
    if not changes.check_mode:
        progress.save(stage)


def _reasons(request: Request) -> list[str]:
    return need.reasons(request.package_manager, request.proxy_environment) if request.only_if_needed else []


def _updates(request: Request, changes: Changes, warn: Warn) -> list[str]:
    if not request.update_packages:
        return []
    return package_updates.pending(request.package_manager, request.proxy_environment, changes.check_mode, warn)


def _unhealthy() -> list[str]:
    found = inspect_host.inspect(inspect_host.Request())
    units = [f"{name} {trouble}; see `journalctl -u {name}`" for name, trouble in found.troubles.items()]
    return units or ([found.etcd.error] if found.etcd and found.etcd.error else [])


def _await_network(request: Request) -> None:
    def faults() -> list[str]:
        found = pod_traffic.faults(request.traffic) if request.traffic else []
        return found or (node_check.problems(request.node) if request.node else [])

    wait_until(faults, request.timeout)


STAGES: dict[str, Callable[[Request, Changes, Warn], dict[str, Any]]] = {
    "read": read,
    "begin": begin,
    "update": update,
    "leave": leave,
    "health": await_health,
    "return": resume_service,
    "finish": finish,
    "forget": forget,
}
