"""Copies an encrypted snapshot from an etcd member to the store's host, and commits it there with the images."""

from __future__ import annotations

import os
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base import codec, values
from ...module_utils._base.errors import Failure, InvalidInput, some
from ...module_utils._base.task_options import tidied
from ...module_utils._cluster import version_choice
from ...module_utils._cluster.preflight import NO_CONTROL_PLANE
from ...module_utils._components import chart_sources
from ...module_utils._components.common import host_files
from ...module_utils._components.common.chart_options import RELEASES
from ...module_utils._components.common.context import HostState
from ...module_utils._host.files import File
from ...module_utils._images.export.request import BackupAttachment
from ...module_utils._operations.backup import (
    charts,
    control_plane,
    envelope,
    inventory_files,
    key_check,
    kubeadm_contents,
    kubeadm_control_plane,
    source_hosts,
    summary,
    volumes,
)
from ...module_utils._operations.backup.ciphertexts import Ciphertext
from ...module_utils._operations.backup.snapshot import Snapshot
from ...module_utils._pki.encryption import KMS
from ...module_utils._store.record import Backup
from ...modules import image_export
from ...plugin_utils._backup_hosts import BackupHosts, Options
from ...plugin_utils._image_roles import RoleVariables
from ...plugin_utils._node_images import NodeImages
from ...plugin_utils._planning import PlanningAction, Result
from ...plugin_utils._private_api import DelegatedHost
from ...plugin_utils._run_state import path_of
from ...plugin_utils._store_host import for_store, staging_path, store_host


@dataclass(frozen=True)
class _Cluster:
    contents: envelope.Contents
    sandbox_images: list[str]
    kubeconfig: str | None = field(repr=False)
    answers: dict[str, control_plane.ControlPlaneData]
    # The snapshot was taken on this host.
    member: str


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        args = RoleVariables(self._templar, self.variables).fill(args, image_export.ARGUMENT_SPEC)
        keys = envelope.Keys(envelope.read_secret(args, "backup_"))
        # The summary names these as not covered.
        self._gaps: list[str] = []
        control_planes, etcd_hosts = list(args["control_planes"]), list(args["etcd_hosts"])
        if not control_planes:
            raise InvalidInput(NO_CONTROL_PLANE)
        host_states = {host: state for host in {*control_planes, *etcd_hosts} if (state := self.state_of(host))}
        unread = [f"{host} cannot be read: {cause}" for host, cause in sorted((args.get("failures") or {}).items())]
        theirs = kubeadm_contents.source_hosts(control_planes, host_states)
        if unread and (theirs or not host_states):
            # The cause may be an unfinished adoption, after which the other hosts are no longer the whole cluster.
            raise Failure("\n- ".join(["no backup is made:", *unread]))
        for line in unread:
            self._display.warning(line)
        with closing(store_host(self, args, "backup_")) as store:
            if theirs and self._install_cryptography(theirs) and self._task.check_mode:
                self._display.warning("the cluster can be checked only once python3-cryptography is installed")
                return {"changed": True}
            try:
                if theirs:
                    read = self._read_kubeadms(theirs, keys.snapshot)
                else:
                    read = self._read_ours(control_planes, etcd_hosts, host_states, keys.snapshot)
                taken, sealed = read.contents.snapshot, envelope.encrypt(keys, read.contents)
                path = staging_path() if store.is_controller or self._task.check_mode else store.send(staging_path())
                attachment = BackupAttachment(Backup(taken.digest, taken.size, sealed), path, read.sandbox_images)
                kubeconfig = args["store"].get("kubeconfig") or read.kubeconfig
                options = {**args["store"], "kubeconfig": kubeconfig, "backup": codec.dumps(attachment)}
                if not theirs:
                    options.update(self._for_charts(store, read.answers))
                result, listed = self._commit(store, options), self._report_volumes(read.answers)
                if "export" in result:
                    host = "" if store.is_controller else args["store_host"]
                    where = summary.location(tidied(args["store"], image_export.ARGUMENT_SPEC), host)
                    result["summary"] = summary.lines(
                        result["export"], where, read.contents, read.member, listed, self._gaps, keys.kind
                    )
                return {**result, "uncovered_volumes": [asdict(volume) for volume in listed or ()]}
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(staging_path())

    def _read_ours(
        self, control_planes: list[str], etcd_hosts: list[str], host_states: dict[str, HostState], key: bytes
    ) -> _Cluster:
        chosen, hosts = source_hosts.choose(control_planes, etcd_hosts, host_states), self._hosts
        members = {name: {"etcd_version": release} for name, release in chosen.members.items()}
        member, taken, encrypted = self._snapshot(members, key)
        requests = {name: {"request": _request(host_states[name])} for name in chosen.key_holders}
        answers = hosts.read(control_plane.ControlPlaneData, requests)
        self._show_warnings(answers)
        copies = {host: answer.copy for host, answer in answers.items()}
        remote = host_states[chosen.control_plane].remote_issuers
        held = answers[key_check.choose(copies, encrypted, remote, self._display.warning)]
        if remote:
            self._gaps.append(f"the keys on the cfssl server, of {some(sorted(remote))}")
        versions = {
            **version_choice.for_backup(host_states.values()),
            **chosen.versions,
            "etcd": chosen.members[member],
        }
        running = {host: answer.inventory_files for host, answer in answers.items()}
        given = inventory_files.collected({**running, **self._host_files(control_planes)})
        contents = envelope.Contents(taken, chosen.settings, versions, held.copy.secrets, held.copy.files, given)
        return _Cluster(contents, chosen.sandbox_images, held.kubeconfig, answers, member)

    def _read_kubeadms(self, control_planes: list[str], key: bytes) -> _Cluster:
        requests = {name: {"kubeadm": True} for name in control_planes}
        member, taken, encrypted = self._snapshot(requests, key)
        readings = self._hosts.read(kubeadm_control_plane.Reading, requests)
        answers = {host: reading.data for host, reading in readings.items()}
        self._show_warnings(answers)
        chosen = kubeadm_contents.choose(readings, encrypted, self._display.warning)
        contents = kubeadm_contents.contents(readings, chosen, taken, encrypted)
        sandboxes = sorted({reading.sandbox_image for reading in readings.values()} - {""})
        return _Cluster(contents, sandboxes, answers[chosen].kubeconfig, answers, member)

    def _snapshot(self, requests: Options, key: bytes) -> tuple[str, Snapshot, list[Ciphertext]]:
        member, taken, encrypted = self._hosts.snapshot(requests, key)
        if any(value.provider == KMS for value in encrypted):
            self._gaps.append("the keys of the KMS that encrypts values in the snapshot")
        return member, taken, encrypted

    def _install_cryptography(self, control_planes: list[str]) -> bool:
        installed = self._hosts.install_cryptography(control_planes)
        if installed and not self._task.check_mode:
            self._display.display(f"installed python3-cryptography on {some(installed)}")
        return bool(installed)

    @property
    def _hosts(self) -> BackupHosts:
        return BackupHosts(self, self._display.warning, bool(self._task.check_mode))

    def _show_warnings(self, answers: dict[str, control_plane.ControlPlaneData]) -> None:
        for name, answer in answers.items():
            for warning in answer.warnings:
                self._display.warning(f"{name}: {warning}")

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
                self._gaps.append(f"the {host_files.VARIABLE} of {host}")
        return found

    def _for_charts(self, store: DelegatedHost, answers: dict[str, control_plane.ControlPlaneData]) -> dict[str, Any]:
        """Returns the export's options for the releases' images, and warns of the charts that the snapshot lacks."""
        host = next((name for name, answer in answers.items() if answer.releases is not None), None)
        if host is None:
            return {}
        releases = answers[host].releases or []
        try:
            given = self.variables["hostvars"][host].get("addons_charts")
            wanted = {} if values.is_unset(given) else RELEASES.read(values.plain(given))
        except (AnsibleError, InvalidInput) as error:
            wanted = {}
            self._display.warning(f"the backup's charts cannot be compared with addons_charts: {error}")
        remote = {name: options for name, options in wanted.items() if not chart_sources.is_local(options)}
        if lacking := charts.lacking(remote, releases):
            self._gaps.append(f"the charts of {some(lacking)}")
            self._display.warning(
                f"the backup lacks the charts of {some(lacking)}, since the cluster has no copy of the inventory's "
                "version; run bootstrap, and back up again"
            )
        workloads = [workload for release in releases for workload in release.workloads]
        if not workloads:
            return {}
        path = path_of("chart-workloads.json")
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(codec.document({"kind": "List", "items": workloads}))
        return {"manifests": [path if store.is_controller else store.send(path)]}

    def _report_volumes(self, answers: dict[str, control_plane.ControlPlaneData]) -> list[volumes.Volume] | None:
        listed = next((answer.volumes for answer in answers.values() if answer.volumes is not None), None)
        unknown = ["no API server lists the PersistentVolumes; a backup does not hold their data"]
        for warning in unknown if listed is None else volumes.uncovered(listed):
            self._display.warning(warning)
        return listed

    def _commit(self, store: DelegatedHost, options: dict[str, Any]) -> Result:
        with store.printing_progress() as progress_file:
            arguments = for_store(store, {**options, "progress_file": progress_file}, image_export.ARGUMENT_SPEC)
            result = NodeImages(self, self.variables, arguments).export(
                store, lambda more: store.execute("boatyard.kube.image_export", {**arguments, **more})
            )
        if result.get("failed") and result.get("export", {}).get("id"):
            result["msg"] = f"backup {result['export']['id']} can be restored, but {result['msg']}"
        # The invocation would show a secret under a misspelt name, and the facts belong to the store's host.
        return {name: value for name, value in result.items() if name not in ("invocation", "ansible_facts")}


def _request(host_state: HostState) -> str:
    wanted = sorted({file.path for file in host_state.named_files if not file.is_log})
    return codec.dumps(control_plane.Request(wanted, host_state.access))
