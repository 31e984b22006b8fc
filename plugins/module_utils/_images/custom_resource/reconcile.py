"""One pass over a cluster's ClusterImageExport objects: run those that are due, then remove those that have expired."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from ..._base.errors import Failure
from ..._base.libraries import require
from ..._store.location import open_backend
from ..._store.pruning import Policy, prune
from ..._store.record import COMPLETED, EXPORT_ID, FAILED, timestamp
from ..._store.store import Store
from ..cluster.api import Api
from ..cluster.connection import connect
from ..cluster.secrets import secret_reader
from ..export import export_images
from ..options import KUBERNETES_OPTIONS
from ..request import parse_request
from .definition import options_from
from .expiry import Finished, expired
from .objects import PENDING, RUNNING, Export, Gone, Objects
from .tenancy import TenantApi, read_tenancy

# The least time between two writes of an object's progress.
REPORT_SECONDS = 2


@dataclass
class _Place:
    """A store as one namespace reaches it, with the finished objects that use it."""

    store: Store | None
    pins: dict[str, str]
    exports: list[Export]


class Reconciler:
    def __init__(self, params: Mapping[str, Any], check_mode: bool, warn: Callable[[str], None]) -> None:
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
        for group, place in self._places(exports).items():
            with self._noting_errors(group):
                self._expire(place, exports)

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
            with _contained():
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
            with _contained(), suppress(Gone):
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
            # Applied to the objects afterwards; on the store they would cut other tenants' exports.
            "retention": None,
            "ttl_days_after_finished": None,
        }
        request = parse_request(params, TenantApi(self._api, export.namespace), ambient=False)
        store, owner = Store(request.backend), self._objects.pin_owner(export)
        earlier_try = store.pins().get(owner)
        record = export_images(
            replace(request, pin=owner),
            self._check_mode,
            lambda warning: self._warn(f"{export.title}: {warning}"),
            on_progress=self._reporter(export),
        ).record
        if earlier_try and earlier_try != record.id and not self._check_mode:
            # No object refers to it any more, so no retention would ever free it.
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
                # The export is worth more than its progress line.
                with suppress(Failure):
                    self._report(export, completedImages=done, totalImages=total)

        return report

    def _places(self, exports: Sequence[Export]) -> dict[str, _Place]:
        places: dict[str, _Place] = {}
        # Newest first: its credentials are the likeliest to work still.
        for export in reversed(exports):
            if export.progress not in (COMPLETED, FAILED) or export.is_due:
                continue
            try:
                with _contained():
                    where = self._tenancy.confine_store(export.namespace, options_from(export.resource))
                    s3 = where["storage"].get("s3", {})
                    group = f"{export.namespace} in {s3.get('endpoint', '')}/{s3.get('bucket', '')}{where['base_path']}"
                    if group not in places:
                        store = Store(
                            open_backend(where["base_path"], where["storage"], secret_reader(self._kubernetes))
                        )
                        places[group] = _Place(store, store.pins(), [])
            except Failure as failure:
                if export.status.get("exportId"):
                    self._warn(f"{export.title} cannot expire, as its store is out of reach: {failure}")
                if export.status.get("exportId") or export.progress == COMPLETED:
                    continue
                group = f"{export.namespace} without a store"
                places.setdefault(group, _Place(None, {}, []))
            places[group].exports.append(export)
        return places

    def _expire(self, place: _Place, known: Sequence[Export]) -> None:
        reasons = expired(self._finished(place), datetime.now(timezone.utc), self._params["remove_newest_good"])
        leaving = [export for export in place.exports if export.uid in reasons]
        if place.store:
            owners = [self._objects.pin_owner(export) for export in leaving]
            orphans = list(self._objects.orphans(list(place.pins), known))
            # The status, which a tenant may be able to write, can name only an export of the tenant's own.
            records = {export: place.store.record(self._export_id(export, place)) for export in leaving}
            ids = [record.id for export, record in records.items() if record and record.name == _series(export)]
            for export, record in records.items():
                if export.status.get("exportId") and not record:
                    self._warn(
                        f"{export.title}: its export is not in the store that its spec names now; prune the former"
                    )
            for owner in [] if self._check_mode else owners + orphans:
                place.store.unpin(owner)
            if leaving:
                policy = Policy(exports=frozenset(ids), remove_newest_good=self._params["remove_newest_good"])
                spared = prune(place.store, policy, self._check_mode, released=owners).spared
                # An object stays with an export that the store must keep, unless another object has that too.
                shared = {export_id for owner, export_id in place.pins.items() if owner not in owners}
                leaving = [item for item in leaving if self._export_id(item, place) not in spared.keys() - shared]
            for owner in orphans:
                self._note(owner.split()[1], "released", "the object is gone; its data stays", place.pins[owner])
        # Last, so that an interrupted pass finds them again.
        for export in leaving:
            if not self._check_mode:
                self._objects.delete(export)
            self._note(export.title, "removed", reasons[export.uid], export.status.get("exportId"))

    def _finished(self, place: _Place) -> Iterator[Finished]:
        for export in place.exports:
            spec, good = export.resource["spec"], export.progress == COMPLETED
            export_id = self._export_id(export, place)
            # A good one without an export is check mode's, or else another operator's and not ours to remove.
            if export.status.get("completedAt") and (export_id or not good or export in self._ran):
                completed_at = datetime.fromisoformat(export.status["completedAt"].replace("Z", "+00:00"))
                keep = spec.get("retention", {}).get("maxSuccessful" if good else "maxFailed")
                order = f"{export_id or '~'} {export.resource['metadata']['creationTimestamp']}"
                yield Finished(
                    export.uid, spec["name"], good, completed_at, order, keep, spec.get("ttlDaysAfterFinished")
                )

    def _export_id(self, export: Export, place: _Place) -> str:
        found = place.pins.get(self._objects.pin_owner(export)) or str(export.status.get("exportId"))
        return found if EXPORT_ID.fullmatch(found) else ""

    def _note(self, title: str, outcome: str, message: str, export_id: str | None = None) -> None:
        self._rows.append({"object": title, "outcome": outcome, "export": export_id, "message": message})


@contextmanager
def _contained() -> Iterator[None]:
    """Whatever a tenant's input sets off must not stop the pass for others. Its text might quote a secret."""
    try:
        yield
    except Failure:
        raise
    except Exception as error:
        raise Failure(f"unexpected {type(error).__name__}; check the spec and the Secrets that it names") from error


def _series(export: Export) -> str:
    """Tenants that share a store must not share a name, whose newest good export is protected."""
    return f"{export.namespace}/{export.resource['spec']['name']}"
