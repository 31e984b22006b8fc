"""Carries a sealed snapshot from an etcd member to the store's host, and commits it there with the images."""

from __future__ import annotations

import json
import os
from contextlib import closing, suppress
from typing import Any

from ..module_utils._backup import cipher, envelope, origin, parcel
from ..module_utils._backup.snapshot import Snapshot
from ..module_utils._base import values, wire
from ..module_utils._base.errors import Failure, InvalidInput
from ..module_utils._cluster.preflight import NO_CONTROL_PLANE
from ..module_utils._images.request import Enclosure
from ..module_utils._images.store.record import Backup
from ..modules import image_export
from ..plugin_utils._backups import for_store, stopover, store_host, succeeded
from ..plugin_utils._planning import PlanningAction, Result
from ..plugin_utils._second_host import SecondHost

_SOURCE = "boatyard.kube.backup_source"


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        keys = envelope.Keys(envelope.read_secret(args, "backup_"))
        control_planes, etcd_hosts = list(args["control_planes"]), list(args["etcd_hosts"])
        if not control_planes:
            raise InvalidInput(NO_CONTROL_PLANE)
        surveys = {host: survey for host in {*control_planes, *etcd_hosts} if (survey := self.survey_of(host))}
        with closing(store_host(self, args, "backup_")) as store:
            chosen = origin.choose(control_planes, etcd_hosts, surveys)
            try:
                member, taken = self._snapshot(chosen.members, keys.snapshot)
                held = self._secrets(chosen.control_plane)
                versions = {**chosen.versions, "etcd": chosen.members[member]}
                sealed = envelope.close(keys, envelope.Contents(taken, chosen.settings, versions, held["secrets"]))
                path = stopover() if store.is_controller or self._task.check_mode else store.send(stopover())
                enclosure = Enclosure(Backup(taken.digest, taken.size, sealed), path, chosen.sandbox_images)
                kubeconfig = args["store"].get("kubeconfig") or held["kubeconfig"]
                return self._commit(store, {**args["store"], "kubeconfig": kubeconfig, "backup": wire.dumps(enclosure)})
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(stopover())

    def _snapshot(self, members: dict[str, str], key: bytes) -> tuple[str, Snapshot]:
        troubles = []
        parcel.sweep_beside(stopover())
        for name, release in members.items():
            try:
                with closing(self._cluster_host(name)) as host:
                    dest = os.path.join(host.temporary_folder(), parcel.NAME)
                    answer = succeeded(host.execute(_SOURCE, {"key": key.hex(), "dest": dest, "etcd_version": release}))
                    if not self._task.check_mode:
                        host.fetch(dest, stopover())
            except Failure as failure:
                troubles.append(f"{name}: {failure}")
                continue
            for trouble in troubles:
                self._display.warning(f"the snapshot is from {name}, since there is none from {trouble}")
            return name, wire.loads(Snapshot, answer["snapshot"])
        raise Failure("\n- ".join(["no etcd member gave a snapshot:", *troubles]))

    def _secrets(self, name: str) -> dict[str, Any]:
        # At -vvv the connection prints what a module returns.
        key = os.urandom(cipher.KEY_SIZE)
        with closing(self._cluster_host(name)) as host:
            answer = succeeded(host.execute(_SOURCE, {"key": key.hex()}))
        return dict(json.loads(cipher.open_text(key, answer["sealed"])))

    def _commit(self, store: SecondHost, options: dict[str, Any]) -> Result:
        with store.printing_progress() as progress_file:
            arguments = for_store(store, {**options, "progress_file": progress_file}, image_export.ARGUMENT_SPEC)
            result = store.execute("boatyard.kube.image_export", arguments)
        if result.get("failed") and result.get("export", {}).get("id"):
            result["msg"] = f"backup {result['export']['id']} can be restored, but {result['msg']}"
        # The first would show a secret under a misspelt name, and the facts are another host's.
        return {name: value for name, value in result.items() if name not in ("invocation", "ansible_facts")}

    def _cluster_host(self, name: str) -> SecondHost:
        become = values.boolean(self.variables["hostvars"][name].get("ansible_become", True))
        return SecondHost(self, self.variables, name, become, "the host")
