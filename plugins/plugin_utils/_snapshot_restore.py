"""Plans a restore from a member's snapshot, for the action restore_plan.

The snapshot is encrypted with a key of this run, and given an envelope. The later steps then take it for a backup.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from ansible.utils.display import Display

from ..module_utils._base import codec, values
from ..module_utils._base.errors import Failure, InvalidInput, Problems, about
from ..module_utils._base.formatting import stamp
from ..module_utils._cluster import preflight, primary, version_choice
from ..module_utils._components.common.context import HostState
from ..module_utils._components.common.settings import Settings
from ..module_utils._etcd.snapshot_folder import Record, Snapshot
from ..module_utils._operations.backup import cipher, control_plane, envelope, key_check, snapshot, snapshot_file
from ..module_utils._operations.backup.ciphertexts import Ciphertext
from ..module_utils._operations.restore import decision, from_snapshot
from ..module_utils._operations.restore.decision import RestorePlan
from ..module_utils._operations.restore.from_snapshot import Listing, Request
from ..module_utils._operations.restore.progress import Progress, RestoreState
from ._planning import PlanningAction, Result
from ._private_api import DelegatedHost
from ._run_state import of_this_run
from ._store_host import RESTORE_PLAN, read_boolean, staging_path, succeeded

MODULE, LISTING = "boatyard.kube.internal.member_snapshots", "boatyard_member_snapshots"
_KEYS_MODULE = "boatyard.kube.internal.backup_source"


class SnapshotRestore:
    def __init__(
        self,
        action: PlanningAction,
        settings: Settings,
        host_states: Mapping[str, HostState],
        restore_states: Mapping[str, RestoreState],
        check_mode: bool,
    ) -> None:
        self._action, self._settings, self._check_mode = action, settings, check_mode
        self._host_states, self._restore_states = host_states, restore_states
        listed = {host: action.recall(host, LISTING) for host in settings.etcd_hosts}
        self._listings = {host: codec.build(Listing, found) for host, found in listed.items() if found}

    def choose_versions(self) -> Result:
        """A snapshot changes no program, so the versions are those that run."""
        running = version_choice.of_cluster(self._host_states[host] for host in self._restore_states)
        return self._action.choose_versions(version_choice.Choice(running), self._host_states)

    def plan(self, args: Mapping[str, Any]) -> Result:
        chosen = from_snapshot.decide(self._host_states, self._restore_states, self._listings, self._request(args))
        states = {
            host: replace(state, facts=state.facts and replace(state.facts, restoring=False))
            for host, state in self._host_states.items()
        }
        keys, revision = envelope.Keys(envelope.read_secret(args)), 0
        lead = preflight.check_cluster(self._settings, states, self._action.variables["ansible_play_hosts"], ["etcd"])
        if chosen.mode == decision.REPLACE:
            revision = self._stage(chosen.backup, keys.snapshot, lead).revision
        elif chosen.mode == decision.RESUME:
            Display().display(f"finishing the restore of the snapshot {chosen.backup}")
        else:
            Display().warning(
                f"the snapshot {chosen.backup} is restored already, so the cluster's state stays as it is. "
                + from_snapshot.how_to_repeat(chosen.attempt)
            )
        # It has no secrets and no files, so the hosts keep their own.
        sealed = envelope.encrypt(keys, envelope.Contents(snapshot.Snapshot("", 0, revision), {}, {}, {}))
        progress = Progress(chosen.backup, chosen.attempt, chosen.members)
        bump = decision.revision_bump(revision, time.time())
        self._action.remember(
            RESTORE_PLAN,
            RestorePlan(progress, sealed, bump, in_place=True, installs_secrets=False, keeps_encryption_config=True),
        )
        lacking = primary.lacking(self._settings, states, lead)
        return {
            "changed": False,
            "backup": "",
            "snapshot": chosen.backup,
            "attempt": chosen.attempt,
            "course": chosen.mode,
            "has_images": False,
            "preloads": False,
            "mirror": "",
            "ansible_facts": of_this_run(boatyard_lead=lead, boatyard_lack_secrets=lacking),
        }

    def _request(self, args: Mapping[str, Any]) -> Request:
        if not values.is_unset(args.get("backup")):
            raise InvalidInput("set either restore_snapshot or restore_backup")
        if args.get("registry"):
            Display().warning("restore_registry has no effect, since a snapshot has no images")
        with about("restore_snapshot"):
            asked = from_snapshot.read_name(values.text(args["snapshot"]))
        with about("restore_again"):
            again = values.text(args.get("again") or "")
        return Request(asked, read_boolean(args, "confirm", "restore_confirm") or self._check_mode, again)

    def _stage(self, name: str, key: bytes, primary_host: str) -> Record:
        """Checks the snapshot, and brings it to the controller."""
        faults = []
        for host, found in from_snapshot.holders(self._listings, name).items():
            if found.record is None:
                faults.append(f"{host}: {found.fault}")
                continue
            problems = Problems()
            from_snapshot.check(found.record, self._host_states, self._settings.kube.allow_changes, problems)
            if problems.found:
                raise InvalidInput(*(f"the snapshot {name} does not fit: {problem}" for problem in problems.found))
            try:
                encrypted = self._fetch(host, found, key)
            except Failure as failure:
                faults.append(f"{host}: {failure}")
                continue
            self._require_keys(name, encrypted, primary_host, key)
            Display().display(f"restoring the snapshot {name} of {stamp(found.taken_at)} from {host}")
            for warning in from_snapshot.warnings(found.record, self._host_states):
                Display().warning(warning)
            return found.record
        raise Failure("; ".join([*faults, from_snapshot.others(self._listings, name)]))

    def _require_keys(self, name: str, encrypted: list[Ciphertext], primary_host: str, key: bytes) -> None:
        with closing(self._host(primary_host)) as host:
            sealed = succeeded(host.execute(_KEYS_MODULE, {"key": key.hex()}))["sealed"]
        held = codec.loads(control_plane.ControlPlaneData, cipher.decrypt_text(key, sealed))
        for fault in key_check.decryption_faults(held.copy, encrypted):
            raise InvalidInput(
                f"the snapshot {name} could not be read: with the retired keys of {primary_host}, {fault}. "
                "Put back the key that it was taken with, or restore a backup, which has its own"
            )

    def _host(self, name: str) -> DelegatedHost:
        variables = self._action.variables
        become = values.boolean(variables["hostvars"][name].get("ansible_become", True))
        return DelegatedHost(self._action, variables, name, become, "the host")

    def _fetch(self, holder: str, found: Snapshot, key: bytes) -> list[Ciphertext]:
        """Returns the start of each encrypted value in the snapshot."""
        with closing(self._host(holder)) as host:
            dest = os.path.join(host.temporary_folder(), snapshot_file.NAME)
            wanted = {"folder": self._listings[holder].folder, "name": found.name}
            answer = succeeded(host.execute(MODULE, {**wanted, "key": key.hex(), "dest": dest}))
            if not self._check_mode:
                snapshot_file.remove_abandoned(staging_path())
                host.fetch(dest, staging_path())
                snapshot.verify(key, staging_path())
        return [Ciphertext(**value) for value in json.loads(cipher.decrypt_text(key, answer["ciphertexts"]))]
