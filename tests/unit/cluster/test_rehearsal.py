"""A step is skipped only if the module of its task would have had nothing to do."""

import re
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import dry_run, plan

ROOT = Path(__file__).resolve().parents[3]


def test_each_step_is_rehearsed_with_the_module_of_its_task(inventory):
    tasks = "".join(path.read_text() for path in ROOT.glob("roles/*/tasks/*.yml"))
    modules = {step: module for module, step in re.findall(r"boatyard\.kube\.(\w+):\n +plan: (\w+)", tasks)}
    rehearsed = plan.rehearsed(inventory.add("cp", {"joining_enabled": True}), leads=True)
    assert rehearsed.items() <= modules.items()
    assert {"etcd", "kubelet", "joining", "addons"} <= rehearsed.keys()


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
    monkeypatch.setattr(dry_run, "_run", lambda module, options, changes, warn: work(changes, warn))
    assert list(dry_run.settled({"host": ("host_setup", {})}, check_mode=True)) == settled
