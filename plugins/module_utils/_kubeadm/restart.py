"""Restarts static pods that are older than their certificates.

A process is only ended, and the kubelet starts the next. No manifest moves, so a killed run leaves nothing to put back.
"""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Collection
from functools import partial

from .._base.errors import Failure
from .._host import systemd
from .._host.files import Changes
from .._host.systemd import KUBELET
from .static_pods import StaticPod

RECOVERY_SECONDS = 20
# The API server looks at its files once a minute, should it miss the event.
RELOAD_SECONDS = 75
# Its own shutdown waits up to a minute for open watches, with its port already closed.
SHUTDOWN_SECONDS = 15
BACKOFF_SECONDS = 25
START_SECONDS = 240


def converge(pods: list[StaticPod], pending: Collection[str], changes: Changes) -> None:
    """`pending` are the files that an earlier task would have written, in check mode."""
    for pod in pods:
        process = pod.process()
        foreseen = changes.check_mode and any(path in pending for path in pod.inputs)
        stale = process is not None and (foreseen or process.is_older_than(pod.inputs))
        if stale and _needs_restart(pod, changes.check_mode):
            changes.act(f"restart {pod.name}", partial(_end, pod))
        if not changes.check_mode:
            _await(pod, changes)


def _needs_restart(pod: StaticPod, check_mode: bool) -> bool:
    if not pod.reloads or pod.can_be_spared():
        return True
    if check_mode:
        return not pod.is_healthy()
    return not (_within(RECOVERY_SECONDS, pod.is_healthy) and _within(RELOAD_SECONDS, pod.serves_its_file))


def _end(pod: StaticPod) -> None:
    if not systemd.status(KUBELET).running:
        raise Failure(f"{pod.name} needs a restart, but the kubelet, which would start it, does not run; repair that")
    if process := pod.process():
        for number in (signal.SIGTERM, signal.SIGKILL):
            process.send(number)
            _within(SHUTDOWN_SECONDS, lambda: not process.is_alive())


def _await(pod: StaticPod, changes: Changes) -> None:
    if not _within(BACKOFF_SECONDS, pod.process) and systemd.status(KUBELET).running:
        # It waits up to five minutes before it starts a container that kept failing, and forgets that in a restart.
        changes.act(f"restart {KUBELET}", partial(systemd.control, "restart", KUBELET))
    if not systemd.status(KUBELET).meant_to_run and not pod.process():
        raise Failure(f"{pod.name} does not run, as the kubelet is stopped; start it", **changes.result())
    if not _within(START_SECONDS, pod.is_healthy):
        raise Failure(
            f"{pod.name} did not become healthy, so this host's other pods were not restarted; "
            f"see its log in /var/log/pods/kube-system_{pod.name}-*",
            **changes.result(),
        )


def _within(seconds: float, holds: Callable[[], object]) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.3)
    return True
