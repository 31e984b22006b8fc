"""One pass over a cluster's ClusterImageExport objects: run those that are due, then remove those that have expired."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from ..._base.errors import Failure, Warn
from ..._base.libraries import require
from ..._store.location import open_backend
from ..._store.pruning import prune
from ..._store.record import COMPLETED, EXPORT_ID, FAILED, timestamp
from ..._store.retention import Policy
from ..._store.store import Store
from ..cluster.api import Api
from ..cluster.connection import connect
from ..cluster.secrets import secret_reader
from ..export.request import parse_request
from ..export.run import export_images
from ..options import KUBERNETES_OPTIONS
from .objects import PENDING, RUNNING, Export, Finished, Gone, Objects, expired
from .spec import options_from
from .tenancy import TenantApi, read_tenancy

# An object's progress is written at most once in this many seconds.
REPORT_SECONDS = 2


@dataclass
class _StoreGroup:
    """A store as one namespace reaches it, with the finished objects that use it."""

    store: Store | None
    pins: dict[str, str]
    exports: list[Export]


class Reconciler:
    def __init__(self, params: Mapping[str, Any], check_mode: bool, warn: Warn) -> None:
        require("urllib3", "kubernetes")
        self._params, self._check_mode, self._warn = params, check_mode, warn
        self._tenancy = read_tenancy(params["destinations"], params["reach"])
        self._kubernetes = {option: params.get(option) for option in KUBERNETES_OPTIONS}
        self._api = Api(connect(self._kubernetes))
        self._objects = Objects(self._api)
        self._rows: list[dict[str, Any]] = []
        self._ran: list[Export] = []

    def run(self) -> dict[str, Any]:
        """Raises, with the result attached, if an object failed."""
        installed = self._objects.install(self._check_mode)
        exports = self._objects.all(self._params["namespaces"])
        for export in exports:
            if not export.progress:
                with self._noting_errors(export.title):
                    self._report(export, progress=PENDING)
        for export in exports:
            if export.is_due:
                with self._noting_errors(export.title):
                    self._export(export)
        for title, group in self._group_by_store(exports).items():
            with self._noting_errors(title):
                self._expire(group, exports)

        changed = installed or any(row["outcome"] != "error" for row in self._rows)
        lines = [f"{row['object']}  {row['outcome']}  {row['message']}".rstrip() for row in self._rows]
        result = {"changed": changed, "crd_installed": installed, "objects": self._rows, "table": lines}
        if failed := [line for line, row in zip(lines, self._rows) if row["outcome"] in (FAILED, "error")]:
            raise Failure("\n- ".join(["not every object could be reconciled:", *failed]), **result)
        return result

    def _export(self, export: Export) -> None:
        generation = export.resource["metadata"]["generation"]
        self._report(export, progress=RUNNING, completedAt=None, message=None)
        try:
            with _as_failure():
                status = self._save(export)
        except Failure as failure:
            status = {"progress": FAILED, "message": str(failure)}
        self._report(export, **status, completedAt=timestamp(time.time()), observedGeneration=generation)
        self._ran.append(export)
        self._note(export.title, status["progress"], status["message"], status.get("exportId"))

    def _report(self, export: Export, **status: Any) -> None:
        if not self._check_mode:
            self._objects.report(export, **status)
        export.resource["status"] = {**export.status, **status}

    @contextmanager
    def _noting_errors(self, title: str) -> Iterator[None]:
        try:
            with _as_failure(), suppress(Gone):
                yield
        except Failure as failure:
            self._note(title, "error", str(failure))

    def _save(self, export: Export) -> dict[str, Any]:
        options = options_from(export.resource)
        namespaces = self._tenancy.confine_namespaces(export.namespace, options.get("namespaces", ()))
        params = {
            **options,
            **self._tenancy.confine_store(export.namespace, options),
            **self._kubernetes,
            "name": _series(export),
            "namespaces": namespaces,
            "registries": self._params["registries"],
            "referrers": self._params["referrers"],
            # Retention is applied to the objects afterwards. On the store it would remove other tenants' exports.
            "retention": None,
            "ttl_days_after_finished": None,
        }
        request = parse_request(params, TenantApi(self._api, export.namespace), trusted=False)
        store, owner = Store(request.backend), self._objects.pin_owner(export)
        earlier_try = store.pins().get(owner)
        record = export_images(
            replace(request, pin=owner),
            self._check_mode,
            lambda warning: self._warn(f"{export.title}: {warning}"),
            on_progress=self._reporter(export),
        ).record
        if earlier_try and earlier_try != record.id and not self._check_mode:
            # No object refers to the earlier export any more, so no retention would ever free it.
            with suppress(Failure):
                prune(store, Policy(exports=frozenset([earlier_try])), check_mode=False)
        causes = "; ".join(f"{failure.reference}: {failure.error}" for failure in record.failures)
        return {
            "progress": record.progress,
            "totalImages": len(record.images) + len(record.failures),
            "completedImages": len(record.images),
            "exportId": record.id or None,
            "message": causes or f"saved the images of {', '.join(namespaces) or 'all namespaces'}",
        }

    def _reporter(self, export: Export) -> Callable[[int, int], None]:
        due = time.monotonic()

        def report(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + REPORT_SECONDS
                # A failure to report progress must not stop the export.
                with suppress(Failure):
                    self._report(export, completedImages=done, totalImages=total)

        return report

    def _group_by_store(self, exports: Sequence[Export]) -> dict[str, _StoreGroup]:
        groups: dict[str, _StoreGroup] = {}
        # The newest object comes first, because its credentials are the most likely to still work.
        for export in reversed(exports):
            if export.progress not in (COMPLETED, FAILED) or export.is_due:
                continue
            try:
                with _as_failure():
                    where = self._tenancy.confine_store(export.namespace, options_from(export.resource))
                    s3 = where["storage"].get("s3", {})
                    title = f"{export.namespace} in {s3.get('endpoint', '')}/{s3.get('bucket', '')}{where['base_path']}"
                    if title not in groups:
                        store = Store(
                            open_backend(where["base_path"], where["storage"], secret_reader(self._kubernetes))
                        )
                        groups[title] = _StoreGroup(store, store.pins(), [])
            except Failure as failure:
                if export.status.get("exportId"):
                    self._warn(f"{export.title} cannot expire, as its store is out of reach: {failure}")
                if export.status.get("exportId") or export.progress == COMPLETED:
                    continue
                title = f"{export.namespace} without a store"
                groups.setdefault(title, _StoreGroup(None, {}, []))
            groups[title].exports.append(export)
        return groups

    def _expire(self, group: _StoreGroup, known: Sequence[Export]) -> None:
        reasons = expired(self._finished(group), datetime.now(timezone.utc), self._params["remove_newest_good"])
        expiring = [export for export in group.exports if export.uid in reasons]
        if group.store:
            owners = [self._objects.pin_owner(export) for export in expiring]
            orphans = list(self._objects.orphans(list(group.pins), known))
            # A tenant may be able to write the status, so only exports of the tenant's own series are removed.
            records = {export: group.store.record(self._export_id(export, group)) for export in expiring}
            ids = [record.id for export, record in records.items() if record and record.name == _series(export)]
            for export, record in records.items():
                if export.status.get("exportId") and not record:
                    self._warn(
                        f"{export.title}: its export is not in the store that its spec names now; prune the former"
                    )
            for owner in [] if self._check_mode else owners + orphans:
                group.store.unpin(owner)
            if expiring:
                policy = Policy(exports=frozenset(ids), remove_newest_good=self._params["remove_newest_good"])
                spared = prune(group.store, policy, self._check_mode, released=owners).spared
                # An object stays if the store must keep its export, unless another object pins that export too.
                shared = {export_id for owner, export_id in group.pins.items() if owner not in owners}
                expiring = [item for item in expiring if self._export_id(item, group) not in spared.keys() - shared]
            for owner in orphans:
                self._note(owner.split()[1], "released", "the object is gone; its data stays", group.pins[owner])
        # The objects are deleted last, so that the next pass finds them again if this one is interrupted.
        for export in expiring:
            if not self._check_mode:
                self._objects.delete(export)
            self._note(export.title, "removed", reasons[export.uid], export.status.get("exportId"))

    def _finished(self, group: _StoreGroup) -> Iterator[Finished]:
        for export in group.exports:
            spec, good = export.resource["spec"], export.progress == COMPLETED
            export_id = self._export_id(export, group)
            # A good object without an export id ran in check mode, or belongs to another operator and must stay.
            if export.status.get("completedAt") and (export_id or not good or export in self._ran):
                completed_at = datetime.fromisoformat(export.status["completedAt"].replace("Z", "+00:00"))
                keep = spec.get("retention", {}).get("maxSuccessful" if good else "maxFailed")
                order = f"{export_id or '~'} {export.resource['metadata']['creationTimestamp']}"
                yield Finished(
                    export.uid, spec["name"], good, completed_at, order, keep, spec.get("ttlDaysAfterFinished")
                )

    def _export_id(self, export: Export, group: _StoreGroup) -> str:
        found = group.pins.get(self._objects.pin_owner(export)) or str(export.status.get("exportId"))
        return found if EXPORT_ID.fullmatch(found) else ""

    def _note(self, title: str, outcome: str, message: str, export_id: str | None = None) -> None:
        self._rows.append({"object": title, "outcome": outcome, "export": export_id, "message": message})


@contextmanager
def _as_failure() -> Iterator[None]:
    """Turns an unexpected exception into a Failure, so that one tenant's input does not stop the pass for others.

    Only the exception's type is shown, as its text may quote a secret.
    """
    try:
        yield
    except Failure:
        raise
    except Exception as error:
        raise Failure(f"unexpected {type(error).__name__}; check the spec and the Secrets that it names") from error


def _series(export: Export) -> str:
    """Prefixes the namespace, because retention protects the newest good export of a name, and each tenant needs it."""
    return f"{export.namespace}/{export.resource['spec']['name']}"
