"""Connects the planner to a running playbook: reads a host's variables, and keeps each host's state for the run."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._base import codec
from ..module_utils._base.errors import Failure, InvalidInput, Problems
from ..module_utils._cluster import flag_files, kubespray, preflight, version_choice
from ..module_utils._cluster.variables import VARIABLES, read_settings
from ..module_utils._components import etcd_snapshots
from ..module_utils._components.common.context import HostContext, HostState, local_access, place
from ..module_utils._components.common.settings import Settings
from ..module_utils._host import adoption
from ..module_utils._host.facts import Facts
from ..module_utils._host.named_files import NamedFile
from . import _run_state
from ._inventory import with_groups
from ._private_api import BaseAction, PlayHost
from ._run_state import run_id
from ._typos import warn_of_typos

Result = dict[str, Any]

HOST_STATE, PENDING, DRY_RUN = "boatyard_host_state", "boatyard_pending", "boatyard_dry_run"
CHANGED_AT, VERSIONS, READING = "boatyard_changed_at", "boatyard_versions", "boatyard_reading"
# These are files in the run's folder. Unlike a fact, a file is read without computing all of its host's variables, and
# one task can write those of many hosts.
_IN_FILES = (HOST_STATE, READING)


@dataclass(frozen=True)
class Reading:
    """What a host answered beside its facts. It is kept, so that the host can be checked again with no round trip."""

    clock_skew: float
    files: list[NamedFile]
    cluster: dict[str, Any]


class ModuleFailed(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


class PlanningAction(BaseAction):
    _supports_check_mode = True
    _new_choice: version_choice.Choice | None = None

    def act(self, args: dict[str, Any]) -> Result:
        raise NotImplementedError

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self.variables: dict[str, Any] = task_vars or {}
        self.new_facts: dict[str, str] = {}
        try:
            # Preflight reports a bad value together with the other problems.
            with suppress(InvalidInput):
                self.pass_on_timeout_factor(self.variables)
            result = self.act(dict(self._task.args))
        except Failure as failure:
            return {"failed": True, "msg": str(failure)}
        except ModuleFailed as failed:
            return failed.result
        if self.new_facts:
            result.setdefault("ansible_facts", {}).update(self.new_facts)
        return result

    @property
    def own_host(self) -> str:
        return str(self.variables["inventory_hostname"])

    @property
    def target_host(self) -> str:
        return str(self._task.delegate_to or self.own_host)

    def execute(self, module: str, args: dict[str, Any], on: PlayHost | None = None) -> Result:
        """Runs the module on the task's host, or else `on` another."""
        result = on.execute(module, args) if on else dict(self._execute_module(module, args, task_vars=self.variables))
        if result.get("changed") or result.get("failed"):
            _run_state.note_change()
        return result

    def require(self, module: str, args: dict[str, Any], on: PlayHost | None = None) -> Result:
        """Runs the module, and fails the task if the module fails."""
        result = self.execute(module, args, on)
        if result.get("failed"):
            raise ModuleFailed(result)
        return result

    def resolved(self, names: Iterable[str], problems: Problems, variables: Result | None = None) -> Result:
        """Returns the templated values of those variables that are defined."""
        available = self.variables if variables is None else variables
        templar, given = self._templar.copy_with_new_env(available_variables=available), {}
        for name in sorted(available.keys() & set(names) - kubespray.left_out(available)):
            try:
                given[name] = templar.template(available[name])
            except AnsibleError as error:
                problems.add(f"{name}: {error.message}")
        return given

    def settings(self, host: str, problems: Problems) -> Settings:
        """Reads the settings of this task's own host, or those that the task would see on another."""
        variables = self.variables
        if host != self.own_host:
            theirs = variables.get("ansible_delegated_vars", {}).get(host) or self.variables_of_host(host)
            # Ansible leaves the delegating host in inventory_hostname, and the other host's variables must not use it.
            variables = {**theirs, "inventory_hostname": host}
        given = self.resolved(VARIABLES, problems, variables)
        settings, known = (
            read_settings(with_groups(given, host, self.variables["groups"]), problems),
            self.state_of(host),
        )
        return version_choice.applied(settings, known.facts if known else None, self.chosen_versions())

    def chosen_versions(self) -> version_choice.Choice:
        return self._new_choice or codec.build(version_choice.Choice, self.recall(self.own_host, VERSIONS) or {})

    def choose_versions(self, choice: version_choice.Choice, host_states: Mapping[str, HostState]) -> Result:
        """Keeps the choice for the rest of the run. The result names the hosts to check again."""
        self._new_choice = choice
        self.remember(VERSIONS, choice)
        outdated = sorted(name for name, state in host_states.items() if version_choice.is_outdated(state, choice))
        return {"changed": False, "outdated": outdated}

    def read_host(self, host: str, settings: Settings, on: PlayHost | None = None) -> tuple[Facts, Reading]:
        access = local_access(settings) if host in settings.kube.control_plane_hosts else None
        asked = time.time()
        request = {"spec": codec.dumps(access), "files": codec.dumps(flag_files.candidates(settings))}
        request["schedule"] = etcd_snapshots.schedule_of(host, settings)
        if access and settings.vip_url:
            request["vip_url"] = settings.vip_url
        result = self.require("boatyard.kube.internal.host_state", request, on)
        if not (on or self._task.run_once):
            # Without the interpreter that Ansible has discovered, the next task would ask the host for it again.
            self.new_facts.update(result.get("ansible_facts", {}))
        files = [NamedFile(**file) for file in json.loads(result["files"])]
        facts = codec.loads(Facts, result["facts"])
        if facts.adoption and not self.variables.get("__adopting"):
            raise Failure(adoption.UNFINISHED)
        skew = facts.time - min(max(facts.time, asked), time.time())
        return facts, Reading(skew, files, json.loads(result["cluster"]))

    def check_host(
        self, host: str, settings: Settings, facts: Facts, reading: Reading, problems: Problems
    ) -> HostState:
        settings, key = version_choice.applied(settings, facts, self.chosen_versions()), _run_state.run_key()
        host_state = preflight.host_state(host, settings, facts, reading.clock_skew, problems, reading.files, key)
        answered = vars(codec.build(HostState, reading.cluster))
        return replace(host_state, **{name: answered[name] for name in answered.keys() & reading.cluster.keys()})

    def context(self, host: str) -> HostContext:
        """Returns the host's context. It reads the host's state itself if the preflight role has not run."""
        problems = Problems()
        settings = self.settings(host, problems)
        problems.raise_if_any()
        host_state = self.state_of(host)
        if host_state is None:
            warn_of_typos(self.variables)
            # The problems are ignored, as they may be other roles'. This task's own come up when its part is planned.
            host_state = self.check_host(host, settings, *self.read_host(host, settings), Problems())
            settings = version_choice.applied(settings, host_state.facts, self.chosen_versions())
            if host == self.own_host:
                self.remember(HOST_STATE, host_state)
        if host_state.facts is None:
            raise InvalidInput(*host_state.problems)
        # The member is computed again, because a role may be given variables that preflight did not see.
        member = place(host, settings, host_state.facts)
        own = replace(host_state, member=member)
        return HostContext(
            settings,
            host_state.facts,
            member,
            state_of=lambda name: own if name == host else self.state_of(name),
            play_hosts=lambda: list(self.variables["ansible_play_batch"]),
            pending=self.recall(host, PENDING) or [],
            changed_in_this_run=lambda name: self.recall(name, CHANGED_AT) or {},
        )

    def state_of(self, host: str) -> HostState | None:
        found = self.recall(host, HOST_STATE)
        return None if found is None else codec.build(HostState, found)

    def remember(self, fact: str, value: object, host: str = "") -> None:
        """Keeps a value for the rest of the run. Only a state or a reading can be kept for another `host`."""
        if fact in _IN_FILES:
            path = _file_of(host or self.own_host, fact)
            unfinished = path.with_suffix(f".{os.getpid()}")
            unfinished.write_text(codec.dumps(value), encoding="utf-8")
            unfinished.replace(path)
        else:
            self.new_facts[fact] = codec.dumps([run_id(), value])

    def recall(self, host: str, fact: str) -> Any:
        """Returns a value only if this run kept it. A fact cache may hold those of an unreachable or rebuilt host."""
        if fact in _IN_FILES:
            path = _file_of(host, fact)
            return json.loads(path.read_bytes()) if path.exists() else None
        hostvars = self.variables["hostvars"]
        variables = self.variables if host == self.own_host else hostvars.get(host) or {}
        run, value = json.loads(variables.get("ansible_facts", {}).get(fact, "[null, null]"))
        return value if run == run_id() else None


def _file_of(host: str, fact: str) -> Path:
    # A host's name may be too long for a file's, or have a slash.
    return Path(_run_state.path_of(f"{fact}-{hashlib.sha256(host.encode()).hexdigest()}"))


class NoLogAction(PlanningAction):
    """Prints the message of a failure itself, for a task whose no_log would hide it."""

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        result = super().run(tmp, task_vars)
        if result.get("failed"):
            self._display.error(str(result.get("msg")))
        return result
