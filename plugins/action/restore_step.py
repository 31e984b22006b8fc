"""Gives each host its part in one step of a restore."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any

from ..module_utils._backup import envelope, parcel
from ..module_utils._backup.course import Course
from ..module_utils._backup.replacement import Order
from ..module_utils._backup.stale_nodes import Roster
from ..module_utils._base import wire
from ..module_utils._base.errors import Failure, Problems, some
from ..module_utils._cluster import releases
from ..module_utils._cluster.components import etcd, pki
from ..module_utils._cluster.site import Site
from ..module_utils._host.named_files import MISSING
from ..module_utils._kubelet.node import node_name
from ..module_utils._pki.model import ENCRYPTION_CONFIG
from ..plugin_utils._backups import COURSE, LOOK, stopover
from ..plugin_utils._planning import PlanningAction, Result

_MODULE = "boatyard.kube.restore_step"


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        step = args["step"]
        if step == "look":
            return self._look()
        site, course = self.site(self.target_host), wire.build(Course, self.recall(self.own_host, COURSE))
        member = site.member
        takes_part = {
            "stage": member.etcd,
            "files": member.control_plane and bool(self._missing_files()),
            "secrets": member.control_plane and course.installs_secrets,
            "start": member.etcd and "etcd" in site.facts.components,
            "rejoin": "kubelet" in site.facts.components,
        }
        if not takes_part.get(step, member.etcd or member.control_plane):
            return {"changed": False, "actions": []}
        if step == "nodes":
            return self._run(step, self._roster(site, course, args["nodes"]))
        if step in ("stop", "switch"):
            self._require_all(site)
        order = Order(course.progress, site.settings.etcd.data_dir if member.etcd else "", member.name, etcd.USER)
        if step not in ("stage", "files", "secrets"):
            return self._run(step, order)
        keys, contents = envelope.unlock(course.envelope, envelope.read_secret(args, "restore_"))
        if step == "stage":
            tool = releases.etcd(site).program("etcdutl")
            return self._stage(replace(order, etcdutl=tool, bump=course.bump, key=keys.snapshot.hex()))
        if step == "files":
            files = {path: contents.files[path] for path in self._missing_files()}
            return self._run(step, replace(order, files=files))
        kept = {ENCRYPTION_CONFIG} if course.keeps_encryption_config else set()
        secrets = {name: content for name, content in contents.secrets.items() if name not in kept}
        return self.execute("boatyard.kube.pki_authority", {**pki.shared_options(site), "secrets": secrets})

    def _missing_files(self) -> list[str]:
        survey = self.survey_of(self.target_host)
        return [file.path for file in survey.named_files if file.fault == MISSING] if survey else []

    def _run(self, step: str, spec: object) -> Result:
        return self.execute(_MODULE, {"step": step, "spec": wire.dumps(spec)})

    def _look(self) -> Result:
        settings = self.settings(self.own_host, Problems())
        if self.own_host not in (*settings.kube.control_plane_hosts, *settings.etcd_hosts):
            return {"changed": False, "actions": []}
        result = self._run("look", {"data_dir": settings.etcd.data_dir})
        if "look" in result:
            self.remember(LOOK, json.loads(result.pop("look")))
        return result

    def _stage(self, order: Order) -> Result:
        if self._task.check_mode:
            return self._run("stage", order)
        folder = str(self._connection._shell.tmpdir or self._make_tmp_path())
        try:
            sent = self._transfer_file(stopover(), os.path.join(folder, parcel.NAME))
            self._fixup_perms2([folder, sent], execute=False)
            return self._run("stage", replace(order, parcel=sent))
        finally:
            self._remove_tmp_path(folder)

    def _require_all(self, site: Site) -> None:
        needed = {*site.settings.kube.control_plane_hosts, *site.settings.etcd_hosts}
        if lost := sorted(needed.difference(site.play_hosts())):
            raise Failure(f"the restore cannot go on without {some(lost)}; mend that, and run it again")

    def _roster(self, site: Site, course: Course, hosts: list[str]) -> Roster:
        living: list[str] = []
        empty: list[str] = []
        for host in hosts:
            survey = self.survey_of(host)
            if survey and survey.member and survey.facts:
                (living if "kubelet" in survey.facts.components else empty).append(survey.member.name)
            else:
                living.append(str(self.variables["hostvars"][host].get("kube_node_name") or node_name(host)))
        return Roster(site.admin_access, living, empty, course.in_place)
