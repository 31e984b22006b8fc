"""An export, from the request to the committed record."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace

from .._base.errors import Failure
from .cluster.api import Api
from .cluster.connection import connect
from .cluster.discovery import discover
from .cluster.pull_secrets import PullSecrets
from .cluster.workloads import SecretHolder
from .copier import Copier, transfers_for
from .libraries import require
from .registry.client import Client
from .registry.credentials import Login
from .registry.patience import Patience
from .report import Report
from .request import ExportRequest
from .settlement import Settlement, settle
from .store.lock import Lock
from .store.record import COMPLETED, FailedImage, Record, new_id, timestamp
from .store.store import Store
from .transfer import Transfer
from .wanted import Wanted, select


def export_images(
    request: ExportRequest, check_mode: bool, warn: Callable[[str], None], patience: Patience | None = None
) -> Report:
    """Returns also when images failed; raises when there can be no export at all."""
    require("urllib3", *(["kubernetes"] if request.needs_cluster else []))
    return _Export(request, check_mode, warn, patience or Patience()).run()


class _Export:
    def __init__(
        self, request: ExportRequest, check_mode: bool, warn: Callable[[str], None], patience: Patience
    ) -> None:
        self._request = request
        self._check_mode = check_mode
        self._warn = warn
        self._store = Store(request.backend)
        self._client = Client(request.registries, patience, 2 * transfers_for(request.max_concurrent_jobs))
        self._api = Api(connect(request.kubernetes)) if request.needs_cluster else None
        self._secrets = PullSecrets(self._api) if self._api else None
        self._named_logins: list[Login] = []

    def run(self) -> Report:
        self._store.refuse_foreign_layout()
        wanted, malformed = self._find_images()
        self._read_named_secrets()
        with nullcontext() if self._check_mode else self._store.lock("shared") as lock:
            started_at = timestamp(lock.renewed_at) if lock else ""
            transfer = Transfer(self._store, self._store.blob_sizes(), dry_run=self._check_mode)
            copier = Copier(self._client, transfer, self._logins, self._request.referrers)
            outcomes = copier.copy_all(wanted, self._request.max_concurrent_jobs)
            settlement = settle(outcomes, self._history(), transfer.holds)
            failures = sorted([*malformed, *settlement.failures], key=lambda f: (f.reference, f.digest or ""))
            draft = Record("", self._request.name, started_at, "", tuple(settlement.images), tuple(failures))
            self._warn_about(settlement)
            record, changed = self._conclude(draft, lock)
        return Report(record, changed or bool(transfer.fetched), transfer.fetched, settlement.kept.keys())

    def _find_images(self) -> tuple[list[Wanted], list[FailedImage]]:
        request = self._request
        uses = discover(self._api, request.filters) if self._api and request.discover else ()
        wanted, malformed = select(uses, request.additional_images)
        if not wanted and not malformed:
            raise Failure("found no image to export; check the cluster, namespaces, includes and excludes")
        if request.discover:
            in_use = {workload.namespace for image in wanted for workload in image.used_by}
            for namespace in request.filters.namespaces:
                if namespace not in in_use and request.filters.admits_namespace(namespace):
                    self._warn(f"found no image to export in the namespace {namespace}")
            if not in_use and not request.filters.namespaces:
                self._warn("found no image to export in the cluster")
        return wanted, malformed

    def _read_named_secrets(self) -> None:
        if self._api and self._secrets:
            default = self._api.default_namespace
            self._named_logins = self._secrets.logins(
                SecretHolder(namespace or default, resource, name)
                for namespace, resource, name in self._request.pull_secrets
            )
            while self._secrets.problems:
                self._warn(self._secrets.problems.pop(0))

    def _logins(self, wanted: Wanted) -> list[Login]:
        return self._named_logins + (self._secrets.logins(sorted(wanted.secret_holders)) if self._secrets else [])

    def _history(self) -> Iterator[Record]:
        return self._store.records(on_unreadable=self._warn)

    def _warn_about(self, settlement: Settlement) -> None:
        for (reference, digest), cause in settlement.kept.items():
            self._warn(f"{reference} is kept from an earlier export, as {digest}: {cause}")
        for image in settlement.images:
            if image.content.absent:
                absent = ", ".join(image.content.absent)
                self._warn(f"{image.reference} is saved without optional parts that its registry lacks: {absent}")
        if self._secrets and (settlement.failures or settlement.kept):
            for problem in self._secrets.problems:
                self._warn(problem)

    def _conclude(self, draft: Record, lock: Lock | None) -> tuple[Record, bool]:
        """The record that stands for this run, and whether the store changes by it. Check mode has no lock."""
        good = (record for record in self._history() if record.name == draft.name and record.progress == COMPLETED)
        newest = None if draft.failures else next(good, None)
        if newest and newest.images == draft.images:
            record = replace(newest, images=draft.images)
            if lock is None:
                return record, bool(self._store.outdated_files(self._warn))
            lock.confirm()
            self._store.backend.sync()
            return record, self._store.refresh_derived_files(self._warn)
        if lock is None:
            return draft, True
        lock.confirm()
        export_id = new_id(lock.renewed_at, next(iter(self._store.export_ids()), None))
        record = replace(draft, id=export_id, completed_at=timestamp(lock.renewed_at))
        self._store.commit(record, lock)
        self._store.refresh_derived_files(self._warn)
        return record, True
