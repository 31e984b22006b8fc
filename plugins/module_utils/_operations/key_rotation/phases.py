"""Moves a rotation of the encryption key to its next phase, once every API server runs on the keys of the last."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._base import paths
from ..._base.errors import Failure, InvalidInput, about, some
from ..._components.common.context import CONTROL_PLANE_ROLE
from ..._host.files import Changes
from ..._k8s.client import Access, Client
from ..._nodes.nodes import ready_condition
from ..._pki import authority, encryption_edits, key_record
from ..._pki.key_record import ADD, DONE, PHASES, SWITCH, KeyRecord
from ..._pki.model import ENCRYPTION_CONFIG
from ..._pki.shared_files import read_shared
from . import stored_values
from .api_server import ApiServer, Seen, digest_of


@dataclass(frozen=True)
class Request:
    access: Access
    # The owners of the shared files.
    owners: dict[str, str] = field(default_factory=dict)
    # What this run last saw of each control plane's API server.
    seen: dict[str, Seen] = field(default_factory=dict)
    # These are the Nodes of the inventory's control planes.
    node_names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rotation:
    """The part of the primary control plane."""

    request: Request
    server: ApiServer
    client: Client
    changes: Changes
    folder: str = paths.PKI

    def enter(self, phase: str) -> dict[str, Any]:
        """Moves on only if `phase` is the next one. A rotation that any control plane still has begins no other."""
        with self.changes.locking(self.folder):
            shared = read_shared(self.folder)
            record = key_record.recorded_in(shared)
            begins = self._begins(record)
            is_next = begins if phase == ADD else PHASES[PHASES.index(phase) - 1] == record.phase
            if self.changes.check_mode and (begins or PHASES.index(phase) > PHASES.index(record.phase)):
                self._foresee(phase, record, shared)
            elif is_next:
                record = self._begun(record, shared) if phase == ADD else self._advanced(record, shared)
                self.changes.note(f"enter the phase {phase}")
                authority.store_keys(self.folder, record, self.request.owners, self.changes)
            elif phase == record.phase:
                # A run may have been killed between the record and the file that follows from it.
                authority.store_keys(self.folder, record, self.request.owners, self.changes)
        return self.changes.result(phase=record.phase, key=record.key_name)

    def rewrite(self) -> dict[str, Any]:
        shared, count = read_shared(self.folder), 0
        record = key_record.recorded_in(shared)
        if self.changes.check_mode and (record.phase in (ADD, SWITCH) or self._begins(record)):
            record = record.begin(self._config(record, shared)) if record.phase == DONE else record
            count = sum(1 for _ in stored_values.old_objects(self._covered(record)))
        elif record.phase == SWITCH:
            self._require_all_on(record, shared)
            covered = self._covered(record)
            stored_values.require_room(covered)
            count = stored_values.rewrite(covered, self.client)
        if count:
            self.changes.note(f"rewrite {count} objects")
        return self.changes.result(rewritten=count)

    def _begins(self, record: KeyRecord) -> bool:
        return record.phase == DONE and all(seen.phase == DONE for seen in self.request.seen.values())

    def _foresee(self, phase: str, record: KeyRecord, shared: Mapping[str, str]) -> None:
        if phase == ADD:
            # This refuses what a real run would.
            self._begun(record, shared)
        restarts = "" if phase == DONE else ", and restart the API servers one at a time"
        self.changes.note(f"enter the phase {phase}{restarts}")

    def _begun(self, record: KeyRecord, shared: Mapping[str, str]) -> KeyRecord:
        config = self._config(record, shared)
        self._require_all_on(record, shared)
        begun = record.begin(config)
        # What would stop the rewrite or its proof shows now, before any API server is restarted.
        stored_values.require_room(self._covered(begun))
        return begun

    def _advanced(self, record: KeyRecord, shared: Mapping[str, str]) -> KeyRecord:
        # A restore may have brought other providers back since the rotation began.
        self._config(record, shared)
        self._require_all_on(record, shared)
        if record.phase == SWITCH:
            covered = self._covered(record)
            stored_values.require_none_old(covered)
            # A watch or a list at an earlier revision would fail on a value of a dropped key. Now it starts anew.
            for resource in covered:
                resource.etcd.compact()
            self.changes.note("compact etcd")
        return record.advance()

    def _config(self, record: KeyRecord, shared: Mapping[str, str]) -> encryption_edits.Config:
        with about(f"the keys in {self.folder}/{ENCRYPTION_CONFIG} cannot be rotated"):
            config = encryption_edits.parsed(record.config_text(shared))
            encryption_edits.require_rotatable(config)
        return config

    def _covered(self, record: KeyRecord) -> list[stored_values.Resource]:
        config = encryption_edits.with_first(record.config, record.key_name)
        return stored_values.resources(config, self.server, self.client)

    def _require_all_on(self, record: KeyRecord, shared: Mapping[str, str]) -> None:
        seen, wanted = self.request.seen, digest_of(record.config_text(shared))
        remedy = "mend that, as with bootstrap, and run again"
        problems = [
            f"the API server on {host} {found.trouble or f'has another {ENCRYPTION_CONFIG}'}; {remedy}"
            for host, found in sorted(seen.items())
            if found.trouble or found.digest != wanted
        ]
        if problems:
            raise InvalidInput(*problems)
        # Each API server keeps a key with its address there, which ends some seconds after it does.
        leases = self.server.etcd().values(f"{self.server.etcd_prefix}/masterleases")
        serving = {ipaddress.ip_address(key.rpartition("/")[2]) for key, _ in leases}
        if others := sorted(map(str, serving - {ipaddress.ip_address(found.address) for found in seen.values()})):
            raise Failure(
                f"an API server at {some(others)} uses this etcd and would not get the keys; "
                "put its host in the inventory, or reset it and run again a minute later"
            )
        nodes = self.client.items("/api/v1/nodes", {"labelSelector": CONTROL_PLANE_ROLE})
        absent = {node["metadata"]["name"] for node in nodes if ready_condition(node).get("status") != "True"}
        if absent := absent - set(self.request.node_names):
            raise Failure(
                f"the control plane {some(sorted(absent))} is not in the inventory, and would come back without the "
                "keys; bring it back first, or take it out with boatyard.kube.remove_node"
            )
