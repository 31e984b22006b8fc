"""A cluster's ClusterImageExport objects: their status, and when they expire under their own retention and TTL."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from ..._base.errors import Failure
from ..._store.record import COMPLETED, FAILED
from ..cluster.api import Api, ApiError
from . import crd

PENDING, RUNNING = "PENDING", "RUNNING"
MAX_MESSAGE = 4000
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_ROOT = f"/apis/{crd.GROUP}/{crd.VERSION}"


class Gone(Failure):
    """The object was deleted, or replaced by another of its name."""


@dataclass(eq=False)
class Export:
    resource: dict[str, Any]

    @property
    def namespace(self) -> str:
        return str(self.resource["metadata"]["namespace"])

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.resource['metadata']['name']}"

    @property
    def uid(self) -> str:
        return str(self.resource["metadata"]["uid"])

    @property
    def status(self) -> dict[str, Any]:
        return dict(self.resource.get("status") or {})

    @property
    def progress(self) -> str:
        # The operator that this resource comes from also says SUCCESS.
        return {"SUCCESS": COMPLETED}.get(self.status.get("progress", ""), str(self.status.get("progress", "")))

    @property
    def is_due(self) -> bool:
        """A failed object runs again once its spec has been edited."""
        metadata = self.resource["metadata"]
        edited = self.status.get("observedGeneration", metadata["generation"]) != metadata["generation"]
        return "deletionTimestamp" not in metadata and (
            edited if self.progress == FAILED else self.progress != COMPLETED
        )


class Objects:
    def __init__(self, api: Api) -> None:
        self._api = api
        # The CRD's uid tells this cluster's pins from those of other clusters that share a store.
        self._cluster = ""

    def install(self, check_mode: bool) -> bool:
        """Installs the CRD and returns whether it was absent. An existing CRD is never changed, whoever made it."""
        definition = self._get(f"{_CRDS}/{crd.NAME}")
        absent = definition is None
        if absent and check_mode:
            return True
        if absent:
            try:
                self._api.send("POST", _CRDS, crd.DEFINITION)
            except ApiError as error:
                if error.status != 409:
                    raise
        for _ in range(300):
            conditions = (definition or {}).get("status", {}).get("conditions") or ()
            if definition and any(c["type"] == "Established" and c["status"] == "True" for c in conditions):
                self._cluster = definition["metadata"]["uid"]
                return absent
            time.sleep(0.1)
            definition = self._get(f"{_CRDS}/{crd.NAME}")
        raise Failure(f"the API server does not serve {crd.NAME}; see `kubectl describe crd {crd.NAME}`")

    def all(self, namespaces: Sequence[str]) -> list[Export]:
        """Returns the objects, oldest first."""
        scopes = [f"/namespaces/{namespace}" for namespace in namespaces] or [""]
        found = (item for scope in scopes if self._cluster for item in self._api.items(f"{_ROOT}{scope}/{crd.PLURAL}"))
        exports = {export.uid: export for export in map(Export, found)}.values()
        return sorted(exports, key=lambda export: (export.resource["metadata"]["creationTimestamp"], export.title))

    def report(self, export: Export, **status: Any) -> None:
        if status.get("message"):
            status["message"] = status["message"][:MAX_MESSAGE]
        try:
            # The uid cannot change, so the patch fails on a newer object of the same name.
            patch = {"metadata": {"uid": export.uid}, "status": status}
            self._api.send("PATCH", f"{_path(export.title)}/status", patch)
        except ApiError as error:
            if not self._exists(export.title, export.uid):
                raise Gone(f"{export.title} was deleted") from error
            raise

    def delete(self, export: Export) -> None:
        try:
            self._api.send("DELETE", _path(export.title), {"preconditions": {"uid": export.uid}})
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def pin_owner(self, export: Export) -> str:
        return f"{crd.KIND} {export.title} {export.uid} of {self._cluster}"

    def orphans(self, owners: Sequence[str], known: Sequence[Export]) -> Iterator[str]:
        """Yields the pin owners that were objects of this cluster and no longer exist."""
        for owner in sorted(set(owners) - set(map(self.pin_owner, known))):
            words = owner.split()
            if words[:1] + words[3:] == [crd.KIND, "of", self._cluster] and not self._exists(words[1], words[2]):
                yield owner

    def _exists(self, title: str, uid: str) -> bool:
        try:
            found = self._get(_path(title))
        except ApiError as error:
            # The namespace belongs to another reconciler, so the object is assumed to exist.
            if error.status == 403:
                return True
            raise
        return found is not None and found["metadata"]["uid"] == uid

    def _get(self, path: str) -> dict[str, Any] | None:
        try:
            return self._api.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None


def _path(title: str) -> str:
    namespace, _, name = title.partition("/")
    return f"{_ROOT}/namespaces/{namespace}/{crd.PLURAL}/{name}"


@dataclass(frozen=True)
class Finished:
    uid: str
    name: str
    good: bool
    # Objects are sorted by their time of completion, and by `order` within one second.
    completed_at: datetime
    order: str = ""
    # The object's retention keeps this many objects with the same outcome, good or failed.
    keep: int | None = None
    ttl_days: int | None = None


def expired(finished: Iterable[Finished], now: datetime, remove_newest: bool) -> dict[str, str]:
    """Maps the uid of each expired object to the reason. The objects are those of one namespace and store.

    Each object is checked against its own limits, so that the limits of another cannot shorten its life.
    """
    reasons = {}
    newer: Counter[bool] = Counter()
    names = set()
    for item in sorted(finished, key=lambda item: (item.completed_at, item.order, item.uid), reverse=True):
        is_newest_good = item.good and item.name not in names
        if item.good:
            names.add(item.name)
        newer[item.good] += 1
        if is_newest_good and not remove_newest:
            continue
        if item.keep is not None and newer[item.good] > item.keep:
            reasons[item.uid] = f"retention keeps {item.keep}"
        elif item.ttl_days is not None and (now - item.completed_at) / timedelta(days=1) >= item.ttl_days:
            reasons[item.uid] = f"its {item.ttl_days} days have passed"
    return reasons
