"""Opens a backup and judges it with all hosts' surveys, before any host is changed."""

from __future__ import annotations

import os
import time
from contextlib import closing
from typing import Any

from ..module_utils._backup import decision, envelope, fitness, parcel, shelf, snapshot
from ..module_utils._backup.course import Course
from ..module_utils._backup.progress import Look, Progress
from ..module_utils._base import values, wire
from ..module_utils._base.errors import Failure, InvalidInput, Problems, some
from ..module_utils._cluster import lead, preflight, releases
from ..module_utils._cluster.settings import Settings
from ..module_utils._cluster.site import Site, Survey
from ..module_utils._pki.holdings import holdings_of
from ..modules import backup_fetch
from ..plugin_utils._backups import COURSE, LOOK, flag, for_store, stopover, store_host, succeeded
from ..plugin_utils._planning import PlanningAction, Result
from ..plugin_utils._run import of_this_run
from ..plugin_utils._second_host import SecondHost

# The backup decides on both.
_OWN_CHECKS = ("etcd", "kube_version")


class ActionModule(PlanningAction):
    _requires_connection = False

    def act(self, args: dict[str, Any]) -> Result:
        secret, in_place = envelope.read_secret(args, "restore_"), flag(args, "in_place", "restore_in_place")
        preload = values.is_unset(args.get("preload")) or flag(args, "preload", "restore_preload")
        settings, playing = self.settings(self.own_host, Problems()), list(self.variables["ansible_play_hosts"])
        surveys = {host: survey for host in playing if (survey := self.survey_of(host))}
        looks = self._looks(settings, surveys)
        chosen = decision.decide(surveys, looks, values.text(args.get("backup") or ""), in_place)

        with closing(store_host(self, args, "restore_")) as store:
            found = self._fetch(store, {**args["store"], "export": chosen.backup})
            keys, contents = envelope.unlock(found.envelope, secret)
            saved, problems = holdings_of(contents.secrets), Problems()
            etcd = releases.etcd_version(self._any_site(settings, surveys))
            fitness.check_settings(contents, settings.shared(), etcd, settings.kube.allow_changes, problems)
            fitness.check_secrets(saved, surveys, problems)
            problems.raise_if_any()
            # A cluster that is restored already gets no files.
            files = () if chosen.mode == decision.COMPLETE else contents.files.keys()
            foreseen = fitness.as_restored(saved, surveys, files)
            leader = preflight.check_cluster(settings, foreseen, playing, _OWN_CHECKS)
            if chosen.mode == decision.REPLACE:
                self._bring_snapshot(store, args["store"], found, keys.snapshot)

        newer = fitness.has_newer_secrets(saved, surveys)
        progress = Progress(found.id, chosen.attempt, chosen.members)
        bump = decision.revision_bump(contents.snapshot.revision, time.time())
        keeps_config = fitness.keeps_encryption_config(saved, surveys)
        self.remember(COURSE, Course(progress, found.envelope, bump, in_place, not newer, keeps_config))
        self._announce(chosen.mode, found, newer)
        return {
            "changed": False,
            "backup": found.id,
            "course": chosen.mode,
            "has_images": found.has_images,
            "preloads": preload and found.has_images,
            "mirror": self._mirror(values.text(args.get("registry") or ""), settings),
            "ansible_facts": of_this_run(
                boatyard_lead=leader, boatyard_lack_secrets=lead.lacking(settings, foreseen, leader)
            ),
        }

    def _looks(self, settings: Settings, surveys: dict[str, Survey]) -> dict[str, Look]:
        if not settings.kube.control_plane_hosts:
            raise InvalidInput(preflight.NO_CONTROL_PLANE)
        if not settings.etcd_hosts:
            raise InvalidInput("apiserver_etcd_servers: only an etcd that bootstrap runs can be restored")
        needed = sorted({*settings.kube.control_plane_hosts, *settings.etcd_hosts})
        if absent := [host for host in needed if host not in surveys or self.recall(host, LOOK) is None]:
            raise InvalidInput(
                f"a restore needs every control plane and etcd host, but {some(absent)} is not reached or not in the "
                "run; take a host that is lost out of the inventory"
            )
        if any(survey.problems for survey in surveys.values()):
            # It raises them. A value that could not be read stands at its default, which would not fit the backup.
            preflight.check_cluster(settings, surveys, surveys, _OWN_CHECKS)
        return {host: wire.build(Look, self.recall(host, LOOK)) for host in needed}

    def _any_site(self, settings: Settings, surveys: dict[str, Survey]) -> Site:
        survey = surveys[settings.etcd_hosts[0]]
        if not survey.facts or not survey.member:
            raise AssertionError("a survey without problems has facts and a member")
        return Site(settings, survey.facts, survey.member, surveys.get)

    def _fetch(self, store: SecondHost, options: dict[str, Any]) -> shelf.Found:
        answer = store.execute("boatyard.kube.backup_fetch", for_store(store, options, backup_fetch.ARGUMENT_SPEC))
        return wire.loads(shelf.Found, succeeded(answer)["found"])

    def _bring_snapshot(self, store: SecondHost, options: dict[str, Any], found: shelf.Found, key: bytes) -> None:
        dest = stopover() if store.is_controller else os.path.join(store.temporary_folder(), parcel.NAME)
        self._fetch(store, {**options, "export": found.id, "dest": dest})
        if not store.is_controller:
            parcel.sweep_beside(stopover())
            store.fetch(dest, stopover())
        try:
            snapshot.verify(key, stopover())
        except Failure as failure:
            raise shelf.damaged(found, failure) from None

    def _announce(self, mode: str, found: shelf.Found, newer_secrets: bool) -> None:
        if mode == decision.COMPLETE:
            self._display.warning(
                f"backup {found.id} is restored already, so the cluster's state stays as it is. To go back again, "
                "stop etcd on all its hosts and set restore_in_place=true"
            )
            return
        self._display.display(f"restoring backup {found.id} of {found.completed_at}")
        if found.lacking_images:
            self._display.warning(f"the backup lacks the images {some(found.lacking_images)}")
        if newer_secrets:
            self._display.warning("the CAs were rotated after the backup and stay; tokens in its Secrets may be void")

    def _mirror(self, registry: str, settings: Settings) -> str:
        registry = registry.rstrip("/")
        if not registry or settings.containerd.mirror.rpartition("://")[2] == registry.rpartition("://")[2]:
            return ""
        self._display.warning(f"put containerd_mirror: {registry} in the inventory, or bootstrap will take it away")
        return registry
