"""Plans the addons from variables, and runs the module's function against an API server on loopback."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from ansible_collections.boatyard.kube.plugins.module_utils._addons import addons
from ansible_collections.boatyard.kube.plugins.module_utils._addons.charts import inspection, lease
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan, preflight
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._components import charts
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import HostContext
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.apply import Objects
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Access, Client

from tests import lab

MACHINE = {"amd64": "x86_64", "arm64": "aarch64"}[lab.ARCH]
LEASE_SECONDS = 2


@dataclass
class Run:
    result: dict
    warnings: list[str]
    error: str = ""

    @property
    def actions(self) -> list[str]:
        return self.result.get("actions", [])

    @property
    def text(self) -> str:
        return json.dumps([self.result, self.warnings, self.error])


def helm(folder: Path, *args: object, check: bool = True) -> str:
    """Runs Helm as a user would, with `folder` as its home."""
    environment = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
    done = subprocess.run([lab.tool("helm"), *map(str, args)], env=environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout


class ControlPlane:
    """One test's view of the shared cluster. Its releases go to a namespace of its own."""

    def __init__(self, access: Access, home: Path, namespace: str) -> None:
        self.access, self.home, self.namespace, self.client = access, home, namespace, Client(access)

    def context(self, releases: dict, **variables) -> HostContext:
        placed = {name: {"namespace": self.namespace, **entry} for name, entry in releases.items()}
        given = {"kube_control_plane_hosts": ["cp"], "addons_coredns_enabled": False, "addons_charts": placed}
        problems = Problems()
        settings = read_settings({**given, "addons_timeout": 30, **variables}, problems)
        facts = Facts("cp", MACHINE, ["debian"], [6, 1], sys.executable, [Address("192.0.2.1", 24, "eth0")])
        state = preflight.host_state("cp", settings, facts, 0, problems)
        problems.raise_if_any()
        return HostContext(settings, facts, state.member, {"cp": state}.get)

    def spec(self, releases: dict, **variables) -> str:
        planned = codec.loads(addons.Addons, plan.STEPS["addons"](self.context(releases, **variables))["spec"])
        return codec.dumps(replace(planned, administrator=self.access, manager=self.access))

    def attempt(self, releases: dict, check_mode: bool = False, **variables) -> Run:
        warnings: list[str] = []
        call = ModuleCall({"spec": self.spec(releases, **variables)}, check_mode, True, warnings.append)
        try:
            return Run(addons.run(call), warnings)
        except Failure as failure:
            return Run(failure.result, warnings, str(failure))

    def run(self, releases: dict, check_mode: bool = False, **variables) -> Run:
        done = self.attempt(releases, check_mode, **variables)
        assert not done.error, done.error
        return done

    def start(self, releases: dict) -> subprocess.Popen:
        """Runs in a process of its own, which the test may kill."""
        command = [sys.executable, "-m", __name__, paths.STATE, self.spec(releases)]
        return subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)

    def status(self, releases: dict) -> dict:
        found = inspection.inspect(charts.to_inspect(self.context(releases)), Objects(self.client))
        return {release.name: release for release in found}

    def helm(self, *args: object, **options) -> str:
        return helm(self.home, f"--namespace={self.namespace}", *args, **options)

    def history(self, name: str = "shop") -> list[str]:
        """The status of each revision, as Helm itself reads it."""
        return [entry["status"] for entry in json.loads(self.helm("history", name, "-o", "json", check=False) or "[]")]

    def path(self, resource: str, name: str) -> str:
        return f"/api/v1/namespaces/{self.namespace}/{resource}/{name}"

    def data(self, name: str = "shop", resource: str = "configmaps") -> dict | None:
        found = self.client.get(self.path(resource, name))
        return found and found.get("data", {})


if __name__ == "__main__":
    paths.STATE, lease.DURATION_SECONDS = sys.argv[1], LEASE_SECONDS
    addons.run(ModuleCall({"spec": sys.argv[2]}, False, False, print))
