"""Neither a limit nor a fact cache changes the settings and facts that a run uses."""

import json
import os
import subprocess

import pytest
import yaml

from tests import lab

# No task of these tests changes a host.
HOSTS = {"cp1": {"ansible_connection": "local"}}


def play(folder, playbook, *arguments, **environment):
    command = ["ansible-playbook", "-i", "hosts.json", playbook, *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, input="", capture_output=True, text=True)
    return done.returncode, done.stdout + " ".join(done.stderr.split())


def seen(folder, for_all, for_host, *arguments, for_play=None):
    """Runs the first tasks of the playbook backup and one that shows the store, and returns the output."""
    (backup,) = yaml.safe_load((lab.CHECKOUT / "playbooks/backup.yml").read_text())
    stand_in = {
        **backup["tasks"][0],
        "ansible.builtin.import_tasks": f"{lab.CHECKOUT}/playbooks/tasks/localhost_variables.yml",
    }
    show = {"debug": {"msg": "store={{ lookup('boatyard.kube.store_setting', 'backup', 'base_path') }}."}}
    own = {"hosts": backup["hosts"], "gather_facts": False, "vars": for_play or {}, "tasks": [stand_in, show]}
    (folder / "play.json").write_text(json.dumps([own]))
    inventory = {"all": {"vars": for_all, "children": {"kube_control_plane": {"hosts": HOSTS, "vars": for_host}}}}
    (folder / "hosts.json").write_text(json.dumps(inventory))
    return play(folder, "play.json", *arguments)[1]


@pytest.mark.parametrize("limit", [(), ("--limit", "cp1")])
@pytest.mark.parametrize(
    ("for_all", "for_host"),
    [
        ({"backup_base_path": "/all"}, {"backup_base_path": "/group"}),
        ({"export_images_base_path": "/{{ place }}", "place": "all"}, {"place": "group"}),
    ],
)
def test_the_store_is_the_same_with_and_without_a_limit(tmp_path, for_all, for_host, limit):
    output = seen(tmp_path, for_all, for_host, *limit)
    assert "store=/all." in output
    assert ("this playbook takes that of localhost" in output) == bool(limit)


def test_a_variable_of_the_play_still_wins(tmp_path):
    paths = [{"backup_base_path": path} for path in ("/all", "/group", "/play")]
    assert "store=/play." in seen(tmp_path, paths[0], paths[1], "--limit", "cp1", for_play=paths[2])


def test_a_variable_that_only_localhost_has_counts_under_a_limit(tmp_path):
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/localhost.yml").write_text("backup_base_path: /own")
    assert "store=/own." in seen(tmp_path, {}, {}, "--limit", "cp1")


def test_a_setting_that_would_count_only_with_a_limit_is_refused(tmp_path):
    output = seen(tmp_path, {"backup_base_path": "/all"}, {"backup_storage": {"target": "S3"}}, "--limit", "cp1")
    assert "backup_storage is set for cp1 and not for localhost" in output
    assert "store=/all." not in output


def test_a_store_that_only_the_limits_hosts_name_is_still_used(tmp_path):
    assert "store=/group." in seen(tmp_path, {}, {"backup_base_path": "/group"}, "--limit", "cp1")


def test_the_primary_of_an_earlier_run_is_not_taken_from_a_fact_cache(tmp_path):
    host = {"ansible_connection": "empty_host", "ansible_host": "192.0.2.1", "ansible_python_interpreter": "python3"}
    (tmp_path / "hosts.json").write_text(json.dumps({"kube_control_plane": {"hosts": {"cp1": host}}}))
    text = "cached={{ ansible_facts.boatyard_lead }} now={{ lookup('boatyard.kube.preflight_fact', 'boatyard_lead') }}."
    preflight, show = {"import_role": {"name": "boatyard.kube.preflight"}}, {"debug": {"msg": text}}
    environment = {
        "ANSIBLE_CONNECTION_PLUGINS": str(lab.CHECKOUT / "tests/bench/connection_plugins"),
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path / "cache"),
    }
    for tasks, expected in (([preflight, show], "cached=cp1 now=cp1."), ([show], "cached=cp1 now=.")):
        (tmp_path / "play.json").write_text(json.dumps([{"hosts": "cp1", "gather_facts": False, "tasks": tasks}]))
        assert expected in play(tmp_path, "play.json", **environment)[1]


def test_a_condition_can_skip_the_whole_of_bootstrap_as_a_restore_does_in_check_mode(tmp_path):
    (tmp_path / "play.json").write_text(json.dumps([{"import_playbook": "boatyard.kube.bootstrap", "when": False}]))
    (tmp_path / "hosts.json").write_text(json.dumps({"kube_control_plane": {"hosts": HOSTS}}))
    status, output = play(tmp_path, "play.json")
    assert (status, "ok=0" in output) == (0, True), output


def test_the_interpreter_that_preflight_discovers_is_kept_for_the_next_tasks(tmp_path):
    (tmp_path / "hosts.json").write_text(json.dumps({"kube_control_plane": {"hosts": HOSTS}}))
    tasks = [{"boatyard.kube.internal.host_state": {}}, {"debug": {"var": "ansible_facts.keys() | list"}}]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "cp1", "gather_facts": False, "tasks": tasks}]))
    assert '"discovered_interpreter_python"' in play(tmp_path, "play.json")[1]
