"""Derives the state of a worker from its Job and the Job's pods, and decides when it cannot start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from .job_template import CONTAINER

# The worker or Python refused to run, or the runtime cannot run the command. Another pod would fail the same way.
_FATAL_EXIT_CODES = (1, 2, 126, 127)
_FATAL_WAIT_REASONS = ("InvalidImageName", "ErrImageNeverPull")
_REFUSALS = ("ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError", "CreateContainerError")
# This many seconds are enough for the kubelet's second attempt at a pull.
REFUSAL_GRACE = 20


class Phase(Enum):
    # No pod exists; only the Job's events can say why.
    NO_POD = auto()
    WAITING = auto()
    # The Job waits after an error that may be temporary.
    REFUSED = auto()
    RUNNING = auto()
    DONE = auto()
    FAILED = auto()


class State(NamedTuple):
    phase: Phase
    cause: str = ""


def state_of(job: Mapping[str, Any], pods: Sequence[Mapping[str, Any]]) -> State:
    status = job.get("status") or {}
    pods = sorted(pods, key=lambda pod: pod["metadata"].get("creationTimestamp") or "")
    endings = [ending for pod in pods if (ending := _container(pod).get("terminated"))]
    # The container's state decides, not the pod's, because an injected sidecar may never end.
    if status.get("succeeded") or any(ending["exitCode"] == 0 for ending in endings):
        return State(Phase.DONE)
    last = f"its pod ended with status {endings[-1]['exitCode']}: {_message(endings[-1])}" if endings else ""
    if endings and (endings[-1]["exitCode"] in _FATAL_EXIT_CODES or endings[-1].get("reason") == "StartError"):
        return State(Phase.FAILED, last)
    for condition in status.get("conditions") or ():
        if condition["type"] in ("Failed", "FailureTarget") and condition["status"] == "True":
            late = condition.get("reason") == "DeadlineExceeded"
            cause = (
                "it ran for longer than jobs.timeout" if late else "; ".join(filter(None, (_message(condition), last)))
            )
            return State(Phase.FAILED, cause)
    live = [pod for pod in pods if _is_live(pod)]
    if live:
        return _state_of_pod(live[-1])
    return State(Phase.WAITING, last) if last else State(Phase.NO_POD, "it has no pod")


def _state_of_pod(pod: Mapping[str, Any]) -> State:
    container = _container(pod)
    if "running" in container:
        return State(Phase.RUNNING)
    if waiting := container.get("waiting"):
        if waiting.get("reason") in _FATAL_WAIT_REASONS:
            return State(Phase.FAILED, _message(waiting))
        return State(Phase.REFUSED if waiting.get("reason") in _REFUSALS else Phase.WAITING, _message(waiting))
    unmet = (one for one in (pod.get("status") or {}).get("conditions") or () if one["status"] == "False")
    return State(Phase.WAITING, next(map(_message, unmet), "its pod is pending"))


def _is_live(pod: Mapping[str, Any]) -> bool:
    return not pod["metadata"].get("deletionTimestamp") and (pod.get("status") or {}).get("phase") != "Failed"


def _container(pod: Mapping[str, Any]) -> Mapping[str, Any]:
    statuses = (pod.get("status") or {}).get("containerStatuses") or ()
    return next((status.get("state") or {} for status in statuses if status["name"] == CONTAINER), {})


def _message(status: Mapping[str, Any]) -> str:
    reason = status.get("reason")
    return ": ".join(filter(None, (None if reason == "Error" else reason, (status.get("message") or "").strip())))


class StartDeadline:
    """While any worker runs, the others may wait, because a quota or a small cluster can make them run one by one."""

    def __init__(self, start_timeout: float, now: float) -> None:
        self._start_timeout = start_timeout
        self._last_active = now
        self._has_run = False
        self._refused_since: float | None = None

    def stuck(self, states: Mapping[str, State], now: float) -> str | None:
        """Returns the name of a Job that cannot start, or None while it is still worth waiting."""
        if not states or any(state.phase in (Phase.RUNNING, Phase.DONE) for state in states.values()):
            self._last_active, self._has_run = now, self._has_run or bool(states)
            return None
        refused = [name for name, state in states.items() if state.phase is Phase.REFUSED]
        if len(refused) < len(states) or self._has_run:
            self._refused_since = None
        elif self._refused_since is None:
            self._refused_since = now
        elif now - self._refused_since >= REFUSAL_GRACE:
            return refused[0]
        return (refused or list(states))[0] if now - self._last_active >= self._start_timeout else None
