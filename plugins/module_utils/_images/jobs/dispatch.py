"""Copies the images with Kubernetes Jobs. They only add blobs; the caller holds the lock, commits and prunes."""

from __future__ import annotations

import hashlib
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from ..._base.errors import Failure, Warn
from ..._oci.errors import StoreError
from ..._store.store import Store
from ..cluster.api import Api, ApiError
from ..export.copier import Outcome
from ..export.image_list import ImageToCopy
from .assignment import MAX_BYTES, Share, cut, divide, pack
from .assignment_builder import AssignmentBuilder
from .job_client import JobClient
from .job_state import Phase, StartDeadline, State
from .job_template import job_name
from .worker_status import Result, WorkerStatus, locked_runs, status_keys

# These times are in seconds.
_POLL = 1.0
_API_OUTAGE = 120
_PODS_ENDING = 30

# It is called with the number of finished images, the total, and the bytes received so far.
OnProgress = Callable[[int, int, int], None]


class Dispatch:
    def __init__(
        self,
        api: Api,
        store: Store,
        run: str,
        worker_config: AssignmentBuilder,
        annotations: Mapping[str, str],
        warn: Warn,
    ) -> None:
        """`run` is the holder of the shared lock, which must be held throughout."""
        jobs_request = worker_config.jobs_request
        store_id = hashlib.sha256(f"{jobs_request.s3.endpoint} {store.backend.location}".encode()).hexdigest()[:32]
        self._settings = jobs_request.settings
        self._job_client = JobClient(api, jobs_request.settings, annotations, store_id, run)
        self._worker_status = WorkerStatus(store.backend, run)
        self._store = store
        self._run = run
        self._worker_config = worker_config
        self._warn = warn
        self._numbers = count(1)
        self._active: dict[str, tuple[int, Share]] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._fetched: dict[str, int] = {}

    def copy_all(self, images: Sequence[ImageToCopy], jobs: int, on_progress: OnProgress) -> Result:
        """Returns the outcomes in the order of `images`. If a Job fails, all Jobs are stopped and this raises."""
        self._remove_orphans()
        try:
            self._run_jobs(images, jobs, on_progress)
        finally:
            self._clean_up()
        return Result([self._outcomes[position] for position in range(len(images))], self._fetched)

    def _run_jobs(self, images: Sequence[ImageToCopy], jobs: int, on_progress: OnProgress) -> None:
        waiting = deque(divide(images, jobs))
        start_deadline = StartDeadline(self._settings.start_timeout, time.monotonic())
        on_progress(0, len(images), 0)
        while waiting or self._active:
            while waiting and len(self._active) < jobs:
                waiting.extendleft(self._launch(waiting.popleft(), images))
            time.sleep(_POLL)
            states = self._states()
            for name, state in states.items():
                if state.phase in (Phase.DONE, Phase.FAILED):
                    self._collect(name, state, images)
            if stuck := start_deadline.stuck(
                {n: s for n, s in states.items() if s.phase is not Phase.FAILED}, time.monotonic()
            ):
                raise Failure(f"the Job {self._job_client.namespace}/{stuck} cannot start: {states[stuck].cause}")
            under_way = [self._worker_status.progress(number) for number, _ in self._active.values()]
            done = len(self._outcomes) + sum(progress.done for progress in under_way)
            on_progress(done, len(images), sum(self._fetched.values()) + sum(one.received for one in under_way))

    def _launch(self, share: Share, images: Sequence[ImageToCopy]) -> list[Share]:
        """Starts a Job for the share. If the share is too large for a Secret, returns its two halves instead."""
        number = next(self._numbers)
        packed = pack(self._worker_config.assignment(self._run, number, [images[position] for position in share]))
        if len(packed) <= MAX_BYTES:
            name = job_name(self._run, number)
            self._active[name] = (number, share)
            self._job_client.launch(name, packed)
            return []
        if len(share) == 1:
            raise Failure(
                f"the logins, CAs and list of damaged blobs for {images[share[0]].reference} take {len(packed)} bytes, "
                "more than a Secret holds; name fewer registries, or export without jobs"
            )
        return cut(share, 2)

    def _states(self) -> dict[str, State]:
        """Waits through a restart of the API server, because the workers do not need it."""
        deadline = time.monotonic() + _API_OUTAGE
        while True:
            try:
                found = self._job_client.states()
                return {name: found.get(name, State(Phase.FAILED, "it was deleted")) for name in self._active}
            except ApiError as error:
                if 0 < error.status < 429 or time.monotonic() >= deadline:
                    raise
                time.sleep(_POLL)

    def _collect(self, name: str, state: State, images: Sequence[ImageToCopy]) -> None:
        number, share = self._active[name]
        result = self._worker_status.result(number, [images[position] for position in share])
        if result is None:
            cause = state.cause or f"it ended without a result in {self._store.backend.location}"
            raise Failure(
                f"the Job {self._job_client.namespace}/{name} with the image {self._settings.image} failed: {cause}"
            )
        self._outcomes.update(zip(share, result.outcomes))
        self._fetched.update(result.fetched)
        self._job_client.remove(name)
        del self._active[name]

    def _remove_orphans(self) -> None:
        """Removes what killed runs left. The locks are listed last, so that a run that starts meanwhile has one."""
        backend = self._store.backend
        jobs, keys = self._job_client.on_this_store(), status_keys(backend)
        live = locked_runs(backend)
        for name, run in jobs.items():
            if run not in live:
                self._job_client.remove(name)
        backend.delete([key for key, run in keys.items() if run not in live])

    def _clean_up(self) -> None:
        """Only warns of errors, because raising would hide the cause of a failure, or lose a finished export."""
        try:
            for name in self._active:
                self._job_client.remove(name)
            deadline = time.monotonic() + _PODS_ENDING
            while self._job_client.has_pods():
                if time.monotonic() >= deadline:
                    self._warn(f"pods of this export are still ending in the namespace {self._job_client.namespace}")
                    break
                time.sleep(_POLL / 4)
        except ApiError as error:
            self._warn(f"Jobs of this export may be left until they expire: {error}")
        try:
            backend = self._store.backend
            backend.delete([key for key, run in status_keys(backend).items() if run == self._run])
        except StoreError as error:
            self._warn(f"the workers' results are left for the next export by Jobs to remove: {error}")


def newly_stored(result: Result, before: Mapping[str, int], now: Mapping[str, int]) -> dict[str, int]:
    """Returns the blobs that workers added, even killed ones. Their reports are checked against the store's listing."""
    claimed = dict(result.fetched)
    for outcome in result.outcomes:
        for digest, size in (outcome.content.blobs if outcome.content else outcome.arrived).items():
            if now.get(digest) != size:
                raise StoreError(f"a worker reported {digest} of {outcome.wanted.reference}, which the store lacks")
            claimed[digest] = size
    return {digest: size for digest, size in claimed.items() if before.get(digest) != size == now.get(digest)}
