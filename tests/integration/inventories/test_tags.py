"""Tags choose only the parts that are safe alone. No host can be reached here, so none is changed."""

import re
import subprocess

import pytest
import yaml

from tests import lab

HOSTS = "[kube_control_plane]\ncp1\n[kube_node]\nnode1\n[all:vars]\nansible_ssh_executable=/bin/false\n"


def tags_in(node):
    if isinstance(node, list):
        return {tag for item in node for tag in tags_in(item)}
    if not isinstance(node, dict):
        return set()
    own = node.get("tags", [])
    return {*([own] if isinstance(own, str) else own), *tags_in(list(node.values()))}


def loaded(path):
    return yaml.load((lab.CHECKOUT / path).read_text(), yaml.CSafeLoader)


@pytest.fixture
def play(tmp_path):
    (tmp_path / "hosts.ini").write_text(HOSTS)

    def run(playbook, *arguments):
        command = ["ansible-playbook", "-i", "hosts.ini", f"boatyard.kube.{playbook}", *arguments]
        done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True, check=False)
        return done.returncode, re.findall(r"^TASK \[(.*)\]", done.stdout, re.M), done.stdout

    return run


def test_only_two_playbooks_have_tags_and_those_that_import_bootstrap_know_its_own():
    files = [*lab.CHECKOUT.glob("playbooks/**/*.yml"), *lab.CHECKOUT.glob("roles/*/tasks/*.yml")]
    tagged = {path.name for path in files if tags_in(loaded(path))}
    assert tagged - {"bootstrap.yml"} == {"upgrade.yml", "upgrade_parts.yml"}
    (guard,) = loaded("playbooks/tasks/whole_run.yml")
    assert tags_in(loaded("playbooks/bootstrap.yml")) <= set(guard["vars"]["__tags_of_bootstrap"])


@pytest.mark.extended
@pytest.mark.parametrize("playbook", ["adopt", "restore"])
def test_a_playbook_that_imports_bootstrap_does_everything_or_nothing(play, playbook):
    for arguments in ("--tags=nodes", "--skip-tags=untagged"):
        assert play(playbook, arguments)[:2] == (0, [])
    for arguments in ("--skip-tags=nodes", "--tags=untagged,addons"):
        status, tasks, output = play(playbook, arguments)
        assert (status, len(tasks), "No part of this playbook is safe alone" in output) == (2, 1, True)
    assert len(play(playbook, "--skip-tags=of_another_playbook")[1]) > 1


@pytest.mark.extended
def test_an_upgrade_never_runs_without_its_checks(play):
    assert play("upgrade", "--tags=other")[:2] == (0, ["Stop if the tags choose neither"])
    status, tasks, output = play("upgrade", "--tags=nodes", "--skip-tags=always")
    assert (status, tasks, "An upgrade needs its checks" in output) == (2, ["Choose the nodes"], True)
    for part in ("control_plane", "nodes"):
        assert play("upgrade", f"--tags={part}")[1][2].startswith("boatyard.kube.preflight")
