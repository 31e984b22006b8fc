"""Decides when waiting for workers to start has become pointless."""

from __future__ import annotations

from collections.abc import Mapping

from .job_state import Phase, State

# This many seconds are enough for the kubelet's second attempt at a pull.
REFUSAL_GRACE = 20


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
