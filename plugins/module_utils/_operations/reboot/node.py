"""The stages of a reboot that run on a control plane: they take a node out of service, and put it back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..._base.errors import Failure, Warn
from ..._host.files import Changes
from ..._host.waiting import wait_until
from ..._k8s.client import Access, Client, Unreachable
from ..._nodes import check_pod, drain
from ..status.inspection import why_unready
from . import workloads


@dataclass(frozen=True)
class Request:
    access: Access
    node: str
    drain: bool = True
    drain_timeout: float = 600
    force: bool = False
    wait_for_pods: bool = True
    timeout: float = 600
    # The host has this boot id now.
    boot_id: str = ""
    # If this is empty, no check pod is started.
    check_image: str = ""


def drain_node(request: Request, changes: Changes, warn: Warn) -> None:
    client = Client(request.access)
    if client.get(f"/api/v1/nodes/{request.node}") is None:
        return
    # A shutdown ends such pods for good even without a drain. A killed run may have left its check pod.
    pods = [pod for pod in drain.to_evict(client, request.node) if not check_pod.is_check_pod(pod)]
    try:
        drain.refuse_unowned(request.node, [] if request.force else pods)
    except Failure as error:
        raise Failure(f"{error} (reboot_drain_force)") from error
    if not changes.check_mode:
        workloads.note(client, request.node)
    if not request.drain:
        return
    if len(client.call("GET", "/api/v1/nodes", {"limit": "2"})["items"]) < 2:
        warn(f"{request.node} is the only node, so it is not drained")
        return
    try:
        drain.drain(Client(request.access, attempts=1), request.node, request.drain_timeout, changes, force=True)
    except Failure as error:
        raise Failure(f"{error}. It was not rebooted; run the playbook again to go on", **changes.result()) from error


def await_node(request: Request, changes: Changes, warn: Warn) -> None:
    if changes.check_mode:
        return
    client = Client(request.access)
    _await(lambda: _unready(client, request), request.timeout)
    if request.check_image:
        check_pod.start_on(client, {request.node: request.check_image}, request.timeout, warn)


def uncordon_node(request: Request, changes: Changes, warn: Warn) -> None:
    client = Client(request.access)
    drain.uncordon(client, request.node, changes)
    if changes.check_mode:
        return
    try:
        # This comes after the uncordoning, since a pod may fit on no other node.
        if request.wait_for_pods:
            _await(lambda: workloads.lacking(client, request.node), request.timeout)
    except Failure as error:
        remedy = "Mend those and run the playbook again, or set reboot_wait_for_pods to false"
        raise Failure(f"the pods of {request.node} are not all back: {error}. {remedy}", **changes.result()) from error
    workloads.forget(client, request.node)


def _unready(client: Client, request: Request) -> list[str]:
    found = client.get(f"/api/v1/nodes/{request.node}")
    if found is None:
        return [f"node {request.node} is not registered"]
    # A Node can stay Ready through a short reboot. The kubelet writes its conditions together with the boot id.
    if found["status"]["nodeInfo"]["bootID"] != request.boot_id:
        return [f"the kubelet of {request.node} has not reported since the boot; see `journalctl -u kubelet` there"]
    reason = why_unready(found)
    return [f"node {request.node} is not Ready: {reason}"] if reason else []


def _await(unmet: Callable[[], Iterable[str]], timeout: float) -> None:
    def patiently() -> list[str]:
        try:
            return list(unmet())
        except Unreachable as error:
            return [str(error)]

    wait_until(patiently, timeout)


STATES = {"drained": drain_node, "ready": await_node, "serving": uncordon_node}
