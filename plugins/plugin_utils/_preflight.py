"""The steps before the checks of the whole cluster: reading a host, choosing the versions, and checking it again."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._base import codec
from ..module_utils._base.errors import Problems
from ..module_utils._base.versions import version
from ..module_utils._cluster import kubespray, preflight
from ..module_utils._cluster.version_choice import FORMER, KUBE, Choice, of_cluster
from ..module_utils._components.common import releases
from ..module_utils._components.common.context import HostState
from ..module_utils._components.common.settings import Settings
from ..module_utils._host.mirror_probe import Probe
from ._planning import HOST_STATE, READING, PlanningAction, Reading, Result
from ._private_api import PlayHost


class PreflightAction(PlanningAction):
    def read_and_check(
        self, host: str, settings: Settings, problems: Problems, optional: bool, on: PlayHost | None = None
    ) -> HostState | None:
        """Keeps and returns the host's state. Returns None if an `optional` host cannot be reached."""
        if settings.kube.control_plane_hosts:
            try:
                facts, reading = self.read_host(host, settings, on)
            except AnsibleConnectionFailure as error:
                # Even with ignore_unreachable, Ansible would end a run_once task's play.
                if not optional:
                    raise
                self._display.warning(f"{host} cannot be reached: {error.message}")
                return None
            self.remember(READING, reading, host)
            host_state = self.check_host(host, settings, facts, reading, problems)
        else:
            host_state = preflight.state_without_control_plane(host, settings, problems)
        if host == self.own_host:
            host_state = replace(host_state, ignored=kubespray.ignored(self.variables))
        self.remember(HOST_STATE, host_state, host)
        return host_state

    def check_again(self, host: str) -> None:
        """Checks what was read of the host with the versions that have been chosen since."""
        known, reading, problems = self.state_of(host), self.recall(host, READING), Problems()
        if known and known.facts and reading:
            settings = self.settings(host, problems)
            checked = self.check_host(host, settings, known.facts, codec.build(Reading, reading), problems)
            self.remember(HOST_STATE, replace(checked, ignored=known.ignored), host)

    def states_with_cluster(self, hosts: Iterable[str], settings: Settings) -> dict[str, HostState]:
        """Returns the states of these hosts, of the control planes and of the etcd members, where they were read."""
        names = {*hosts, *settings.kube.control_plane_hosts, *settings.etcd_hosts}
        return {host: state for host in names if (state := self.state_of(host))}

    def choose_cluster_versions(self, settings: Settings, known: Mapping[str, HostState], upgrading: bool) -> Result:
        """Finds the versions that the cluster has, for the variables that the inventory leaves unset."""
        earlier = self.chosen_versions()
        core = {*settings.kube.control_plane_hosts, *settings.etcd_hosts}
        states = {host: known[host] for host in known.keys() & {*self.variables["ansible_play_batch"], *core}}
        # The hosts of a restored cluster do not run every part of the backup yet.
        versions = dict(earlier.versions) if earlier.from_backup else {}
        versions.update(of_cluster(states[host] for host in core & states.keys()))
        servers = [
            facts
            for host in sorted(settings.kube.control_plane_hosts)
            if host in states and (facts := states[host].facts)
        ]
        if KUBE in settings.default_versions and KUBE not in versions and servers:
            # A cluster whose control planes were all replaced is not a new one.
            of_workers = of_cluster(states.values()).get(KUBE)
            versions[KUBE] = of_workers or self._for_new_cluster(settings, servers[0].machine)
        return self.choose_versions(Choice(versions, upgrading=upgrading), states)

    def _for_new_cluster(self, settings: Settings, machine: str) -> str:
        default, former = settings.default_versions[KUBE], FORMER[KUBE]
        sources = [
            releases.kubernetes_source(version(release), machine, "kube-apiserver") for release in (default, former)
        ]
        variable, held = self._look_for(sources, settings)
        if held != [False, True]:
            return default
        self._display.warning(
            f"{variable} lacks Kubernetes {default}, so the cluster gets the former default {former}, which is out of "
            f"support. Add {default} there, or set kube_version"
        )
        return former

    def _look_for(self, sources: list[str], settings: Settings) -> tuple[str, list[bool | None]]:
        """Returns the variable that says where files come from, and whether each of these is there."""
        kube, own = settings.kube, self.state_of(self.own_host)
        if kube.artifact_dir:
            folder = os.path.expanduser(kube.artifact_dir)
            return "kube_artifact_dir", [os.path.isfile(f"{folder}/{source}") for source in sources]
        if not (kube.artifact_mirror and own and own.member):
            return "", []
        # A host asks the mirror, which the controller may not reach.
        proxy = settings.proxy_environment([*own.member.ips, *own.member.subnets])
        probe = Probe([f"{kube.artifact_mirror}/{source}" for source in sources], proxy)
        answer = self.require("boatyard.kube.internal.choose_versions", {"spec": codec.dumps(probe)})
        return "kube_artifact_mirror", list(answer["held"])
