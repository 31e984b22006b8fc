"""Restarts static pods that are older than their certificates.

It only ends a process, and the kubelet starts the next. No manifest is moved, so a killed run leaves nothing to undo.
"""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Collection
from functools import partial

from .._base import timeouts
from .._base.errors import Failure
from .._host import systemd
from .._host.files import Changes
from .._host.systemd import KUBELET
from .static_pods import StaticPod

RECOVERY_SECONDS = 20
# If the API server misses the change of a file, it still reads its files again once a minute.
RELOAD_SECONDS = 75
# A stopping API server closes its port and then waits up to a minute for open watches, so it is killed sooner.
SHUTDOWN_SECONDS = 15
BACKOFF_SECONDS = 25
START_SECONDS = 240


def converge(pods: list[StaticPod], pending: Collection[str], changes: Changes) -> None:
    """In check mode, `pending` lists the files that an earlier task would have written."""
    for pod in pods:
        process = pod.process()
        would_change = changes.check_mode and any(path in pending for path in pod.inputs)
        stale = process is not None and (would_change or process.is_older_than(pod.inputs))
        if stale and _needs_restart(pod, changes.check_mode):
            changes.act(f"restart {pod.name}", partial(_terminate, pod))
        if not changes.check_mode:
            _await_healthy(pod, changes)


def _needs_restart(pod: StaticPod, check_mode: bool) -> bool:
    if not pod.reloads or pod.is_redundant():
        return True
    if check_mode:
        return not pod.is_healthy()
    return not (_wait_for(RECOVERY_SECONDS, pod.is_healthy) and _wait_for(RELOAD_SECONDS, pod.serves_new_certificate))


def _terminate(pod: StaticPod) -> None:
    if not systemd.status(KUBELET).running:
        raise Failure(f"{pod.name} needs a restart, but the kubelet, which would start it, does not run; repair that")
    if process := pod.process():
        for number in (signal.SIGTERM, signal.SIGKILL):
            process.send(number)
            _wait_for(SHUTDOWN_SECONDS, lambda: not process.is_alive())


def _await_healthy(pod: StaticPod, changes: Changes) -> None:
    if not _wait_for(BACKOFF_SECONDS, pod.process) and systemd.status(KUBELET).running:
        # The kubelet backs off for up to five minutes from a container that kept failing. A restart resets that.
        changes.act(f"restart {KUBELET}", partial(systemd.control, "restart", KUBELET))
    if not systemd.status(KUBELET).meant_to_run and not pod.process():
        raise Failure(f"{pod.name} does not run, as the kubelet is stopped; start it", **changes.result())
    if not _wait_for(START_SECONDS, pod.is_healthy):
        raise Failure(
            f"{pod.name} did not become healthy: {timeouts.ran_out(timeouts.stretched(START_SECONDS))}. "
            "This host's other pods were not restarted; "
            f"see its log in /var/log/pods/kube-system_{pod.name}-*",
            **changes.result(),
        )


def _wait_for(seconds: float, holds: Callable[[], object]) -> bool:
    deadline = time.monotonic() + timeouts.stretched(seconds)
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.3)
    return True
