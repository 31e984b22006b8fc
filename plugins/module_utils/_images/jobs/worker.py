"""The program in a Job's pod: copies its share of the images into the store, and leaves its result there.

It takes no lock, deletes nothing and writes no record, so one that outlives its controller can only add whole blobs.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from ..._base.errors import Failure
from ..._oci.errors import StoreError
from ..._store.lock import LockTimes
from ..._store.s3.bucket import Bucket
from ..._store.store import Store
from ..concurrency import transfers_for
from ..export.copier import Copier, EarlierReferrers
from ..export.transfer import Transfer
from ..registry.client import Client
from ..registry.credentials import Credential
from ..registry.local_logins import LocalLogins
from ..registry.settings import Registries
from ..registry.transport import Timeouts
from .assignment import FILE, FOLDER, RELEASE, Assignment, unpack
from .worker_status import Progress, Result, WorkerStatus, locked_runs

_IMAGES_AT_ONCE = 5
# These times are in seconds.
_REPORT_EVERY = 2
_SHUTDOWN_WAIT = 5


class _GivenLogins(LocalLogins):
    def __init__(self, by_repository: Mapping[str, Sequence[Credential]]) -> None:
        self._by_repository = by_repository

    def credentials(self, host: str, path: str) -> list[Credential]:
        return list(self._by_repository.get(f"{host}/{path}", ()))


class Worker:
    def __init__(self, assignment: Assignment, store: Store) -> None:
        self._assignment = assignment
        self._store = store
        self._worker_status = WorkerStatus(store.backend, assignment.run)
        self._done = 0

    def run(self) -> None:
        try:
            self._stop_if_orphaned()
            self._worker_status.post_progress(self._assignment.number, Progress())
        except StoreError as error:
            # A store error at the start comes from the settings, so another pod would fail the same way.
            raise Failure(str(error)) from error
        damaged = set(self._assignment.damaged)
        present = {digest: size for digest, size in self._store.blob_sizes().items() if digest not in damaged}
        transfer = Transfer(self._store, present, dry_run=False)
        copying = ThreadPoolExecutor(1).submit(self._copy, transfer)
        try:
            while not wait([copying], _REPORT_EVERY).done:
                # A store error is ignored here. The copying thread decides whether it is fatal.
                with suppress(StoreError):
                    self._stop_if_orphaned()
                    self._worker_status.post_progress(self._assignment.number, Progress(self._done, transfer.received))
        except BaseException:
            # The copying thread gets time to abort its multipart uploads.
            transfer.cancel()
            wait([copying], _SHUTDOWN_WAIT)
            raise
        result = copying.result()
        self._stop_if_orphaned()
        self._worker_status.post_result(self._assignment.number, result)

    def _copy(self, transfer: Transfer) -> Result:
        assignment = self._assignment
        connections = 2 * transfers_for(_IMAGES_AT_ONCE)
        client = Client(Registries(assignment.registries), Timeouts(), connections, _GivenLogins(assignment.ambient))
        logins = {id(task.wanted): task.logins for task in assignment.tasks}
        earlier = EarlierReferrers(assignment.name, lambda: self._store.records(on_unreadable=print))
        copier = Copier(client, transfer, lambda wanted: logins[id(wanted)], earlier, assignment.referrers)
        outcomes = copier.copy_all([task.wanted for task in assignment.tasks], _IMAGES_AT_ONCE, self._note_progress)
        return Result(outcomes, transfer.fetched)

    def _note_progress(self, done: int, total: int) -> None:
        self._done = done
        print(f"{done} of {total} images", flush=True)

    def _stop_if_orphaned(self) -> None:
        backend = self._store.backend
        renewed_at = locked_runs(backend).get(self._assignment.run)
        if renewed_at is None or backend.now() - renewed_at >= LockTimes().life:
            raise Failure(f"the export that made this Job holds no lock on {backend.location} any more")


def main(release: str) -> int:
    """The exit status 1 tells the controller that a retry would fail too."""
    try:
        if release != RELEASE:
            raise Failure(
                f"the image has boatyard.kube {RELEASE} and the playbook {release}; build the image from {release}"
            )
        assignment = unpack(Path(FOLDER, FILE).read_bytes())
        os.environ.update(assignment.environment)
        Worker(assignment, Store(Bucket(assignment.s3, assignment.prefix))).run()
    except Failure as failure:
        print(failure, file=sys.stderr, flush=True)
        with suppress(OSError), open("/dev/termination-log", "r+", encoding="utf-8") as message:
            message.write(str(failure))
        return os.EX_TEMPFAIL if isinstance(failure, StoreError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGTERM
    return 0


if __name__ == "__main__":
    # A container's first process ignores a signal that has no handler.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # os._exit does not wait for threads, one of which may be blocked on a silent registry.
    os._exit(main(sys.argv[1]))
