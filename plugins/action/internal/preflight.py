"""Checks the states of all hosts together, and chooses the primary control plane."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base.errors import Failure, Problems
from ...module_utils._cluster import kubespray, upstream_support
from ...module_utils._cluster.preflight import check_cluster
from ...module_utils._cluster.primary import choose, lacking
from ...module_utils._components.common.context import HostState
from ...module_utils._components.common.immutable_settings import VERSION
from ...module_utils._components.common.settings import Settings
from ...module_utils._operations.status.report import grouped
from ...module_utils._pki.key_record import DONE
from ...modules.internal.preflight import ARGUMENT_SPEC
from ...plugin_utils import _inventory
from ...plugin_utils._planning import ModuleFailed, Result
from ...plugin_utils._preflight import PreflightAction
from ...plugin_utils._private_api import INDENTED_RESULT, PlayHost
from ...plugin_utils._run_state import of_this_run


class ActionModule(PreflightAction):
    def act(self, args: dict[str, Any]) -> Result:
        _, args = self.validate_argument_spec(ARGUMENT_SPEC)
        problems, primary = Problems(), ""
        for host in args["read"]:
            self._read(host, problems)
        settings = self.settings(self.own_host, Problems())
        host_states = self.states_with_cluster(self.variables["ansible_play_hosts"], settings)
        if args["versions"] != "chosen":
            with problems.about():
                settings = self._take_versions(settings, host_states, args["versions"] == "upgrade")
        # A cluster is founded by hosts that run together, so another batch does not count.
        playing = list(self.variables["ansible_play_batch"])
        self._warn_of_unused_input(host_states)
        for warning in grouped((host, text) for host in sorted(host_states) for text in host_states[host].warnings):
            self._display.warning(warning)
        with problems.about():
            if args["checks"] == "all":
                only_renews = VERSION in args["allow"] and not settings.upgrading
                primary = check_cluster(settings, host_states, playing, args["allow"], only_renews)
            else:
                primary = choose(settings, host_states, playing)
        if problems.found and args["checks"] != "none":
            # Ansible sets no facts of a failed task, and would only print them.
            self.new_facts.clear()
            return _refusal(problems.found)
        if not primary:
            return {"changed": False}
        for warning in upstream_support.planned_warnings(host_states, playing):
            self._display.warning(warning)
        behind = lacking(settings, host_states, primary)
        built = all(host_state.facts and host_state.facts.in_cluster for host_state in host_states.values())
        facts = of_this_run(boatyard_lead=primary, boatyard_lack_secrets=behind, boatyard_built=built)
        member = host_states[primary].member
        api_url = settings.api_endpoint or (member.api_url if member else "")
        return {
            "changed": False,
            "ansible_facts": facts,
            "version": str(settings.kube.version),
            "api_url": api_url,
            "rotates_encryption_key": host_states[primary].pki.key_state.phase != DONE,
        }

    def _read(self, host: str, failures: Problems) -> None:
        """Reads a host that has not run the task host_state. One that cannot be reached gives only a warning."""
        problems = Problems()
        try:
            with closing(PlayHost(self, host)) as other:
                self.read_and_check(host, self.settings(host, problems), problems, optional=True, on=other)
        except ModuleFailed as failed:
            failures.add(f"{host}: {failed.result.get('msg')}")
        except (Failure, AnsibleError) as error:
            failures.add(f"{host}: {error}")

    def _take_versions(self, settings: Settings, host_states: dict[str, HostState], upgrading: bool) -> Settings:
        """Updates the states of the hosts that get other versions, and returns the settings with those versions."""
        outdated = self.choose_cluster_versions(settings, host_states, upgrading)["outdated"]
        for host in outdated:
            self.check_again(host)
        host_states.update(self.states_with_cluster(outdated, settings))
        return self.settings(self.own_host, Problems())

    def _warn_of_unused_input(self, host_states: dict[str, HostState]) -> None:
        ignored = kubespray.ignored_warning(name for host_state in host_states.values() for name in host_state.ignored)
        sources = self.variables.get("ansible_inventory_sources") or []
        for warning in filter(None, (ignored, *_inventory.warnings(self.variables["groups"], sources))):
            self._display.warning(warning)


def _refusal(problems: list[str]) -> Result:
    """Keeps the problems out of `msg`, which Ansible prints twice: as an error, and again in the result."""
    count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
    return {"failed": True, "msg": f"the checks found {count}", "problems": problems, **INDENTED_RESULT}
