"""A step is skipped only if the module of its task would have had nothing to do."""

import re
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import dry_run, plan, registry, steps

from tests.collection import module_named, steps_in

ROOT = Path(__file__).resolve().parents[3]


def test_a_task_that_runs_one_step_has_that_steps_module():
    tasks = "".join(path.read_text() for path in ROOT.glob("roles/*/tasks/*.yml"))
    named = re.findall(r"boatyard\.kube\.(?:internal\.)?(\w+):\n +plan: (\w+)", tasks)
    assert len(named) > 20
    assert [(module, step) for module, step in named if plan.STEPS[step].module != module] == []


def test_bootstrap_runs_every_step_of_the_dry_run(inventory):
    oidc = {"jwt": [{"issuer": {"url": "https://example.org"}}]}
    context = inventory.add("cp", {"joining_enabled": True, "apiserver_authentication_config": oidc})
    assert plan.dry_run_steps(context, is_primary=True).keys() <= set(steps_in("playbooks/bootstrap.yml"))


@pytest.mark.parametrize("module", sorted({plan.STEPS[step].module for step in steps_in("playbooks/bootstrap.yml")}))
def test_a_step_does_the_work_of_its_module(module):
    assert steps.work_of(module) in vars(module_named(module)).values()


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

    monkeypatch.setattr(dry_run, "work_of", lambda _: run)
    assert list(dry_run.unchanged_steps({"host": ("host_setup", {})}, check_mode=True)) == settled
