"""Finds the versions that the cluster has, for the variables that the inventory leaves unset."""

from __future__ import annotations

import os
from typing import Any

from ...module_utils._base import codec, values
from ...module_utils._base.errors import Problems
from ...module_utils._base.versions import version
from ...module_utils._cluster.version_choice import FORMER, KUBE, Choice, of_cluster
from ...module_utils._components.common import releases
from ...module_utils._components.common.settings import Settings
from ...module_utils._host.mirror_probe import Probe
from ...plugin_utils._planning import PlanningAction, Result


class ActionModule(PlanningAction):
    def act(self, args: dict[str, Any]) -> Result:
        settings, earlier = self.settings(self.own_host, Problems()), self.chosen_versions()
        core = {*settings.kube.control_plane_hosts, *settings.etcd_hosts}
        states = {
            host: state for host in {*self.variables["ansible_play_batch"], *core} if (state := self.state_of(host))
        }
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
        return self.choose_versions(Choice(versions, upgrading=values.boolean(args.get("upgrade", False))), states)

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
