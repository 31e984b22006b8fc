"""Copies an encrypted snapshot from an etcd member to the store's host, and commits it there with the images."""

from __future__ import annotations

import json
import os
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base import codec, values
from ...module_utils._base.errors import Failure, InvalidInput
from ...module_utils._cluster import version_choice
from ...module_utils._cluster.preflight import NO_CONTROL_PLANE
from ...module_utils._components.common import host_files
from ...module_utils._components.common.context import HostState
from ...module_utils._host.files import File
from ...module_utils._images.export.request import BackupAttachment
from ...module_utils._operations.backup import (
    cipher,
    control_plane,
    envelope,
    inventory_files,
    key_check,
    snapshot_file,
    source_hosts,
    volumes,
)
from ...module_utils._operations.backup.ciphertexts import Ciphertext
from ...module_utils._operations.backup.snapshot import Snapshot
from ...module_utils._store.record import Backup
from ...modules import image_export
from ...plugin_utils._image_roles import RoleVariables
from ...plugin_utils._planning import PlanningAction, Result
from ...plugin_utils._private_api import DelegatedHost
from ...plugin_utils._store_host import for_store, staging_path, store_host, succeeded

_SOURCE = "boatyard.kube.internal.backup_source"


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        args = RoleVariables(self._templar, self.variables).fill(args, image_export.ARGUMENT_SPEC)
        keys = envelope.Keys(envelope.read_secret(args, "backup_"))
        control_planes, etcd_hosts = list(args["control_planes"]), list(args["etcd_hosts"])
        if not control_planes:
            raise InvalidInput(NO_CONTROL_PLANE)
        host_states = {host: state for host in {*control_planes, *etcd_hosts} if (state := self.state_of(host))}
        with closing(store_host(self, args, "backup_")) as store:
            chosen = source_hosts.choose(control_planes, etcd_hosts, host_states)
            try:
                member, taken, encrypted = self._snapshot(chosen.members, keys.snapshot)
                answers = self._read_control_planes({host: host_states[host] for host in chosen.key_holders})
                copies = {host: answer.copy for host, answer in answers.items()}
                remote = host_states[chosen.control_plane].remote_issuers
                held = answers[key_check.choose(copies, encrypted, remote, self._display.warning)]
                versions = {
                    **version_choice.for_backup(host_states.values()),
                    **chosen.versions,
                    "etcd": chosen.members[member],
                }
                running = {host: answer.inventory_files for host, answer in answers.items()}
                given = inventory_files.collected({**running, **self._host_files(control_planes)})
                contents = envelope.Contents(
                    taken, chosen.settings, versions, held.copy.secrets, held.copy.files, given
                )
                sealed = envelope.encrypt(keys, contents)
                path = staging_path() if store.is_controller or self._task.check_mode else store.send(staging_path())
                attachment = BackupAttachment(Backup(taken.digest, taken.size, sealed), path, chosen.sandbox_images)
                kubeconfig = args["store"].get("kubeconfig") or held.kubeconfig
                options = {**args["store"], "kubeconfig": kubeconfig, "backup": codec.dumps(attachment)}
                return {**self._commit(store, options), "uncovered_volumes": self._report_volumes(answers)}
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(staging_path())

    def _snapshot(self, members: dict[str, str], key: bytes) -> tuple[str, Snapshot, list[Ciphertext]]:
        failures = []
        snapshot_file.remove_abandoned(staging_path())
        for name, release in members.items():
            try:
                with closing(self._cluster_host(name)) as host:
                    dest = os.path.join(host.temporary_folder(), snapshot_file.NAME)
                    answer = succeeded(host.execute(_SOURCE, {"key": key.hex(), "dest": dest, "etcd_version": release}))
                    if not self._task.check_mode:
                        host.fetch(dest, staging_path())
            except Failure as failure:
                failures.append(f"{name}: {failure}")
                continue
            for earlier in failures:
                self._display.warning(f"the snapshot is from {name}, since there is none from {earlier}")
            encrypted = json.loads(cipher.decrypt_text(key, answer["ciphertexts"]))
            return name, codec.loads(Snapshot, answer["snapshot"]), [Ciphertext(**value) for value in encrypted]
        raise Failure("\n- ".join(["no etcd member gave a snapshot:", *failures]))

    def _read_control_planes(self, host_states: dict[str, HostState]) -> dict[str, control_plane.ControlPlaneData]:
        # The answers are encrypted with this key, because at -vvv the connection prints what a module returns.
        key, answers = os.urandom(cipher.KEY_SIZE), {}
        for name, host_state in host_states.items():
            wanted = sorted({file.path for file in host_state.named_files if not file.is_log})
            request = codec.dumps(control_plane.Request(wanted, host_state.access))
            try:
                with closing(self._cluster_host(name)) as host:
                    answer = succeeded(host.execute(_SOURCE, {"key": key.hex(), "request": request}))
            except Failure as failure:
                self._display.warning(f"the keys of {name} cannot be read: {failure}")
                continue
            answers[name] = codec.loads(control_plane.ControlPlaneData, cipher.decrypt_text(key, answer["sealed"]))
            for warning in answers[name].warnings:
                self._display.warning(f"{name}: {warning}")
        return answers

    def _host_files(self, control_planes: list[str]) -> dict[str, list[File]]:
        """Returns the other hosts' files as the inventory has them, since a backup does not wait for every worker."""
        found, groups = {}, self.variables["groups"]
        for host in sorted({*groups.get("kube_node", ()), *groups.get("etcd", ())} - set(control_planes)):
            try:
                given = self.variables["hostvars"][host].get(host_files.VARIABLE)
                entries = [] if values.is_unset(given) else host_files.HOST_FILES.read(values.plain(given))
                found[host] = [entry.file() for entry in entries]
            except (AnsibleError, InvalidInput) as error:
                self._display.warning(f"the backup lacks the {host_files.VARIABLE} of {host}: {error}")
        return found

    def _report_volumes(self, answers: dict[str, control_plane.ControlPlaneData]) -> list[dict[str, Any]]:
        listed = next((answer.volumes for answer in answers.values() if answer.volumes is not None), None)
        unknown = ["no API server lists the PersistentVolumes; a backup does not hold their data"]
        for warning in unknown if listed is None else volumes.uncovered(listed):
            self._display.warning(warning)
        return [asdict(volume) for volume in listed or ()]

    def _commit(self, store: DelegatedHost, options: dict[str, Any]) -> Result:
        with store.printing_progress() as progress_file:
            arguments = for_store(store, {**options, "progress_file": progress_file}, image_export.ARGUMENT_SPEC)
            result = store.execute("boatyard.kube.image_export", arguments)
        if result.get("failed") and result.get("export", {}).get("id"):
            result["msg"] = f"backup {result['export']['id']} can be restored, but {result['msg']}"
        # The invocation would show a secret under a misspelt name, and the facts belong to the store's host.
        return {name: value for name, value in result.items() if name not in ("invocation", "ansible_facts")}

    def _cluster_host(self, name: str) -> DelegatedHost:
        become = values.boolean(self.variables["hostvars"][name].get("ansible_become", True))
        return DelegatedHost(self, self.variables, name, become, "the host")
