"""Reconciles a cluster's addons: dry-runs them, records them, applies them in order, and prunes removed ones."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from .._base import codec, paths
from .._base.errors import Failure, Problems, Warn
from .._host import commands
from .._host.files import Changes
from .._host.module_call import ModuleCall
from .._host.waiting import wait_until
from .._k8s.apply import (
    ADDON_ANNOTATION,
    MODE_LABEL,
    DependencyNotReady,
    Objects,
    differs,
    is_ours,
    is_reconciled,
    report,
)
from .._k8s.client import Access, Object, connect
from .._k8s.kinds import CRD, NAMESPACE, Identity, defined_by, identity
from .._nodes import runtime_classes
from . import coredns_version, patches
from .addon_record import ADOPTED, OWNED, SEEDED, Entries, Record
from .charts.model import Charts
from .charts.releases import Releases, report_without_cluster
from .patches import Patch

# The control plane gets this long to establish a CRD, or to run an object's finalizers.
SETTLE_SECONDS = 60
_WORKLOAD_STAGE = 2


@dataclass(frozen=True)
class Addons:
    administrator: Access
    manager: Access
    bootstrap: list[Object] = field(default_factory=list)
    objects: list[Object] = field(default_factory=list)
    # These objects are removed if this collection applied them, whatever the record says.
    absent: list[Object] = field(default_factory=list)
    prune_data: bool = False
    # This many seconds are allowed for what an object needs, and again for the Deployments.
    timeout: float = 0
    await_deployments: bool = True
    # If set, a running CoreDNS of this version or a newer one keeps its version.
    oldest_kept_coredns: str = ""
    charts: Charts = field(default_factory=Charts)
    # `kubectl` applies these to the objects above, before anything reads them.
    patches: list[Patch] = field(default_factory=list)
    planned_kubectl: str = ""

    @property
    def kubectl(self) -> str:
        """Returns the planned release's, or the host's command until an upgrade has installed that."""
        return self.planned_kubectl if os.path.exists(self.planned_kubectl) else f"{paths.COMMANDS}/kubectl"


@dataclass
class _Item:
    wanted: Object
    api: Objects
    before: Object | None = None
    # This is the dry run's result, or None if that cannot be known before other objects exist.
    after: Object | None = None
    # It stays False while the object's API is away, when `before` says nothing.
    is_read: bool = False

    @property
    def named(self) -> Identity:
        return identity(self.wanted)

    @property
    def is_due(self) -> bool:
        return self.after is None or differs(self.before, self.after)


def in_order(addons: Addons) -> list[tuple[Object, bool]]:
    """Returns (object, is_bootstrap) pairs: first Namespaces and CRDs, then the bootstrap addons, then the rest."""
    marked = [(wanted, True) for wanted in addons.bootstrap] + [(wanted, False) for wanted in addons.objects]
    return sorted(marked, key=lambda pair: (identity(pair[0]).stage > 0, not pair[1], identity(pair[0]).stage))


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module addons."""
    addons, changes = codec.loads(Addons, call.params["spec"]), call.changes
    clients = [connect(access, changes.check_mode) for access in (addons.administrator, addons.manager)]
    changes.unfinished |= None in clients
    if clients[0] is None:
        _report_without_cluster(addons, changes)
        report_without_cluster(addons.charts, changes)
    else:
        # In check mode the addon manager's certificate may not exist yet.
        reconcile(addons, Objects(clients[0]), Objects(clients[1] or clients[0]), changes, call.warn)
    return changes.result()


def reconcile(addons: Addons, administrator: Objects, manager: Objects, changes: Changes, warn: Warn) -> None:
    addons = _patched(_with_kept_coredns(addons, administrator))
    releases = Releases(addons.charts, administrator, addons.prune_data, changes, warn)
    with ExitStack() as stack:
        releases.prepare(addons.manager, stack)
        try:
            _reconcile(addons, administrator, manager, releases, changes, warn)
        except Failure as failure:
            failure.result.update(changes.result())
            raise


def drift(addons: Addons, api: Objects) -> list[str]:
    """Says which objects a run would create or update, and which have left the addons but are still there."""
    try:
        addons = _patched(_with_kept_coredns(addons, api))
        items = [_Item(_marked(wanted), api) for wanted, _ in in_order(addons)]
        _dry_run(items, charts_change=False)
        owned = {named for named, ownership in Record(api.client).entries.items() if ownership == OWNED}
        # A run may keep what holds data, and says so itself.
        left = [named for named in sorted(owned - {item.named for item in items}) if not named.holds_data]
        left = [named for named in left if api.find(named)]
    except Failure as failure:
        return [f"they cannot be compared: {failure}"]
    # Without a dry run's result, as when a webhook is down, nothing is known of an object that exists.
    due = [item for item in items if item.is_read and item.is_due and (item.after or not item.before)]
    found = [f"{item.named} {'differs' if item.before else 'is missing'}" for item in due]
    found += [f"{item.named} cannot be read, since its API is not served" for item in items if not item.is_read]
    return found + [f"{named} has left the inventory" for named in left]


def _with_kept_coredns(addons: Addons, api: Objects) -> Addons:
    if not addons.oldest_kept_coredns:
        return addons
    return replace(addons, objects=coredns_version.kept(addons.objects, api.client, addons.oldest_kept_coredns))


def _patched(addons: Addons) -> Addons:
    changed = patches.patched(addons.bootstrap + addons.objects, addons.patches, addons.kubectl)
    return replace(
        addons,
        bootstrap=[changed.get(identity(wanted), wanted) for wanted in addons.bootstrap],
        objects=[changed.get(identity(wanted), wanted) for wanted in addons.objects],
    )


def _report_without_cluster(addons: Addons, changes: Changes) -> None:
    unknown = set() if commands.exists(addons.kubectl) else {patch.named for patch in addons.patches}
    for wanted, _ in in_order(addons if unknown else _patched(addons)):
        if identity(wanted) in unknown:
            changes.show(str(identity(wanted)), "", "(patched; shown once the host has kubectl)\n")
        else:
            report(None, _marked(wanted), changes)


def _reconcile(
    addons: Addons, administrator: Objects, manager: Objects, releases: Releases, changes: Changes, warn: Warn
) -> None:
    record = Record(administrator.client)
    recorded = record.entries
    items = [_Item(_marked(wanted), administrator if first else manager) for wanted, first in in_order(addons)]
    runtime_classes.hand_over(administrator, [item.wanted for item in items], changes)
    _dry_run(items, charts_change=bool(releases.due))
    _warn_of_idle_patches(items, addons.patches, warn)
    entries = {**recorded, **{item.named: _ownership(item, recorded.get(item.named)) for item in items}}
    due = [item for item in items if item.is_due]
    if changes.check_mode:
        for item in due:
            _report_expected(item, changes)
        releases.create_namespaces(but=[item.named.name for item in items if item.named.type == NAMESPACE])
        releases.deploy()
    else:
        # The record is saved first, so that a killed run leaves no object that the next does not know of.
        record.save(entries)
        _apply(due, releases, addons.timeout, changes)
    entries = _Pruner(addons, administrator, items, releases, changes, warn).prune(entries)
    if any(named.kind == runtime_classes.KIND for named in recorded.keys() - entries.keys()) and not changes.check_mode:
        # A handler of containerd_runtimes may have relied on the class that has just gone.
        runtime_classes.converge(administrator.client, {}, changes, warn)
    if entries != recorded:
        changes.act("record the addons' objects", partial(record.save, entries))
    if addons.await_deployments:
        manager.await_deployments([item.wanted for item in items], addons.timeout, changes)


def _marked(wanted: Object) -> Object:
    """Adds an annotation, because the server records no manager for an object that is only a name."""
    annotations = {**wanted["metadata"].get("annotations", {}), ADDON_ANNOTATION: "true"}
    return {**wanted, "metadata": {**wanted["metadata"], "annotations": annotations}}


def _dry_run(items: list[_Item], charts_change: bool) -> None:
    """Finds what would change, and reports together every object that the server would refuse."""
    problems, redefined = Problems(), set()
    for item in items:
        try:
            item.before = item.api.get(item.wanted) or (None if item.named.built_in else item.api.find(item.named))
            item.is_read = True
            item.after = item.api.apply(item.wanted, item.before, dry_run=True)
        except DependencyNotReady:
            pass
        except Failure as failure:
            # This request stops the run if the server has gone away.
            item.api.client.get("/version")
            # A CRD that is about to change may allow what the present one does not, and any may be a chart's.
            if item.named.type not in redefined and (item.named.built_in or not charts_change):
                problems.add(str(failure))
        if item.named.type == CRD and item.is_due:
            redefined.add(defined_by(item.wanted))
    problems.raise_if_any()


def _warn_of_idle_patches(items: list[_Item], given: list[Patch], warn: Warn) -> None:
    targets = {patch.named for patch in given}
    for item in items:
        if item.named in targets and item.before and not is_reconciled(item.wanted):
            # The server refuses a change of an immutable field, which is a difference too.
            with suppress(Failure):
                if not differs(item.before, item.api.apply(item.wanted, None, dry_run=True)):
                    continue
            warn(
                f"{item.named} differs from its patched manifest, and stays as it is: it is labelled EnsureExists. "
                f"To apply the patch, let it set the label {MODE_LABEL} to Reconcile"
            )


def _ownership(item: _Item, recorded: str | None) -> str:
    if item.before and recorded in (None, ADOPTED):
        return ADOPTED
    return OWNED if is_reconciled(item.wanted) else SEEDED


def _report_expected(item: _Item, changes: Changes) -> None:
    if item.before is None or item.after or differs(item.before, item.wanted):
        report(item.before, item.after or item.wanted, changes)


def _apply(due: list[_Item], releases: Releases, timeout: float, changes: Changes) -> None:
    def attempt(remaining: list[_Item]) -> list[str]:
        """Applies each object once. One that must wait does not block the rest, which may be what it needs."""
        reasons, waiting = [], []
        for api in {item.api for item in remaining}:
            api.rediscover()
        for item in remaining:
            try:
                before = item.api.get(item.wanted)
                report(before, item.api.apply(item.wanted, before, dry_run=False), changes)
            except DependencyNotReady as early:
                reasons.append(str(early))
                waiting.append(item)
        remaining[:] = waiting
        return reasons

    foundations = [item for item in due if item.named.stage == 0]
    crds = [item for item in foundations if item.named.type == CRD]
    attempt(foundations)
    wait_until(partial(_unestablished, [item for item in crds if item not in foundations]), SETTLE_SECONDS)
    rest = foundations + [item for item in due if item.named.stage > 0]
    if releases.due:
        # A release may need DNS or a Secret to become ready, and webhooks and custom resources may need a release.
        releases.create_namespaces()
        early = [item for item in rest if item.named.stage <= _WORKLOAD_STAGE]
        attempt(early)
        releases.deploy()
        rest = early + [item for item in rest if item.named.stage > _WORKLOAD_STAGE]
    # Discovery lags a moment behind a CRD that is established.
    wait_until(partial(attempt, rest), max(timeout, 10 if crds or releases.due else 0))


def _unestablished(crds: list[_Item]) -> list[str]:
    reasons = []
    for item in list(crds):
        conditions = (item.api.get(item.wanted) or {}).get("status", {}).get("conditions") or []
        if any(entry["type"] == "Established" and entry["status"] == "True" for entry in conditions):
            crds.remove(item)
        else:
            causes = [entry.get("message", "") for entry in conditions if entry["status"] != "True"]
            reasons.append(", ".join([f"{item.named} is not established", *causes]))
    return reasons


class _Pruner:
    def __init__(
        self, addons: Addons, api: Objects, items: list[_Item], releases: Releases, changes: Changes, warn: Warn
    ) -> None:
        self._addons, self._api, self._releases, self._changes, self._warn = addons, api, releases, changes, warn
        self._wanted = {item.named for item in items}
        # One object can have two names: in two API groups, or with a namespace that its kind ignores.
        self._uids = {item.before["metadata"]["uid"] for item in items if item.before}

    def prune(self, entries: Entries) -> Entries:
        """Returns what is still to be recorded."""
        retired = {identity(unwanted) for unwanted in self._addons.absent}
        left = sorted((entries.keys() | retired) - self._wanted, key=lambda named: (-named.stage, named))
        kept = {named: ownership for named, ownership in entries.items() if named in self._wanted}
        self._api.rediscover()
        # Custom resources go before the releases that may run their operators, and those before their Namespaces.
        deleted = self._prune([named for named in left if not named.built_in], retired, entries, kept)
        if self._releases.has_uninstalls or any(named.built_in for named in left):
            self._await_finalizers(deleted)
        self._releases.prune()
        self._prune([named for named in left if named.built_in], retired, entries, kept)
        return kept

    def _prune(self, left: list[Identity], retired: set[Identity], entries: Entries, kept: Entries) -> list[Identity]:
        """Adds to `kept` what must stay in the record, and returns what it has deleted."""
        deleted: list[Identity] = []
        for named in left:
            try:
                found = self._api.find(named)
            except DependencyNotReady as away:
                self._warn(f"{away}, so a later run prunes it")
                # A retired object need not be in the record.
                if named in entries:
                    kept[named] = entries[named]
                continue
            if not found or found["metadata"]["uid"] in self._uids or found["metadata"].get("deletionTimestamp"):
                continue
            if self._releases.has_taken_over(found):
                continue
            if named not in retired and entries[named] == ADOPTED:
                self._warn(f"{named} has left the addons, and stays: it was there before them")
            elif not is_ours(found) or not (named in retired or (entries[named] == OWNED and is_reconciled(found))):
                continue
            elif self._is_in_use(found):
                kept[named] = OWNED
            elif named.holds_data and not self._addons.prune_data:
                self._warn(
                    f"{named} has left the addons, and stays: it may hold data. Delete it, set addons_prune_data, "
                    f"or keep it for good with the label {MODE_LABEL}=EnsureExists"
                )
                kept[named] = OWNED
            else:
                self._api.delete(found, self._changes)
                deleted += [] if self._changes.check_mode else [named]
        return deleted

    def _is_in_use(self, found: Object) -> bool:
        named = identity(found)
        if named.type == NAMESPACE:
            has_release = self._releases.needs_namespace(named.name)
            return has_release or any(wanted.namespace == named.name for wanted in self._wanted)
        return named.type == CRD and any(wanted.type == defined_by(found) for wanted in self._wanted)

    def _await_finalizers(self, deleted: list[Identity]) -> None:
        """Waits for deleted custom resources to go, because their operator must still run to finalize them."""
        with suppress(Failure):
            wait_until(lambda: [str(named) for named in deleted if self._api.find(named)], SETTLE_SECONDS)
            deleted.clear()
        for named in deleted:
            self._warn(f"{named} is deleted, but its finalizers may not have finished")
        deleted.clear()
