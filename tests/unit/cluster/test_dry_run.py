"""A step is skipped only if the module of its task would have had nothing to do."""

import re
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import dry_run, plan, registry

from tests.collection import module_named

ROOT = Path(__file__).resolve().parents[3]


def test_each_step_of_the_dry_run_has_the_module_of_its_task(inventory):
    tasks = "".join(path.read_text() for path in ROOT.glob("roles/*/tasks/*.yml"))
    modules = {
        step: module for module, step in re.findall(r"boatyard\.kube\.(?:internal\.)?(\w+):\n +plan: (\w+)", tasks)
    }
    steps = plan.dry_run_steps(inventory.add("cp", {"joining_enabled": True}), is_primary=True)
    assert steps.items() <= modules.items()
    assert {"etcd", "kubelet", "joining", "addons"} <= steps.keys()


def test_the_dry_run_has_the_function_that_each_of_its_modules_runs(inventory):
    oidc = {"jwt": [{"issuer": {"url": "https://example.org"}}]}
    context = inventory.add("cp", {"joining_enabled": True, "apiserver_authentication_config": oidc})
    assert set(plan.dry_run_steps(context, is_primary=True).values()) == dry_run.FUNCTIONS.keys()
    for name in dry_run.FUNCTIONS.keys() - {"pki_request"}:
        assert module_named(name).run is dry_run.FUNCTIONS[name]


def test_the_registry_has_every_component_that_has_a_definition():
    defining = [
        path for path in ROOT.glob("plugins/module_utils/_components/*.py") if "Definition(" in path.read_text()
    ]
    assert len(defining) == len(registry.DEFINITIONS)
    assert {definition.role for definition in registry.DEFINITIONS} <= {path.name for path in ROOT.glob("roles/*")}


def fail(changes, warn):
    raise Failure("it is broken")


@pytest.mark.parametrize(
    ("work", "settled"),
    [
        (lambda changes, warn: None, ["host"]),
        (lambda changes, warn: changes.note("restart"), []),
        (lambda changes, warn: changes.paths.append("/etc/a"), []),
        (lambda changes, warn: setattr(changes, "unfinished", True), []),
        (lambda changes, warn: warn("it waits"), []),
        (fail, []),
    ],
)
def test_only_a_step_with_nothing_to_do_or_to_say_is_settled(monkeypatch, work, settled):
    def run(call):
        work(call.changes, call.warn)
        return call.changes.result()

    monkeypatch.setitem(dry_run.FUNCTIONS, "host_setup", run)
    assert list(dry_run.unchanged_steps({"host": ("host_setup", {})}, check_mode=True)) == settled
