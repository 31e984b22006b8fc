"""Takes a node out of service for its upgrade, and puts it back."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import Failure, Warn
from ..._base.versions import version
from ..._host.files import Changes
from ..._host.waiting import wait_until
from ..._k8s.client import Access, Client, connect
from ..._nodes import drain
from ..status import inspection

READY_SECONDS = 180


@dataclass(frozen=True)
class Request:
    access: Access
    node: str
    kubelet_version: str
    timeout: float
    force: bool


def drain_node(request: Request, changes: Changes, warn: Warn) -> None:
    client = connect(request.access, changes.check_mode)
    if client is None:
        return
    if len(client.call("GET", "/api/v1/nodes", {"limit": "2"})["items"]) < 2:
        warn(f"{request.node} is the only node, so it is upgraded with its pods in place")
        return
    if not request.force:
        try:
            drain.refuse_unowned(request.node, drain.to_evict(client, request.node))
        except Failure as error:
            raise Failure(f"{error} (upgrade_drain_force)") from error
    try:
        drain.drain(Client(request.access, attempts=1), request.node, request.timeout, changes, force=request.force)
    except Failure as error:
        remedy = "Nothing on it was upgraded; run the upgrade again to go on"
        raise Failure(f"{error}. {remedy}", **changes.result()) from error


def uncordon_node(request: Request, changes: Changes) -> None:
    client = connect(request.access, changes.check_mode)
    if client is None:
        return
    if not changes.check_mode:
        wait_until(lambda: _unmet(client, request), READY_SECONDS)
    drain.uncordon(client, request.node, changes)


def _unmet(client: Client, request: Request) -> list[str]:
    found = client.get(f"/api/v1/nodes/{request.node}")
    if found is None:
        return [f"node {request.node} is not registered"]
    reported = inspection.kubelet_version(found)
    if reported != version(request.kubelet_version)._replace(suffix=""):
        return [f"node {request.node} reports the kubelet {reported}, not {request.kubelet_version}"]
    reason = inspection.why_unready(found)
    return [f"node {request.node} is not Ready: {reason}"] if reason else []
