"""What rests on Ansible's private API, and the released names of internal modules, on its oldest and newest core."""

import json
import shutil
from pathlib import Path

import pytest

from tests.installed import User, tarball
from tests.lab import controllers

LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
# Its ssh and its sudo are stand-ins, which log their arguments and run the command here.
DISTANT = {
    "ansible_connection": "ssh",
    "ansible_ssh_executable": "{{ inventory_dir }}/ssh",
    "ansible_pipelining": True,
    "ansible_python_interpreter": "auto_silent",
    "ansible_user": "{{ inventory_hostname }}-user",
    "ansible_port": 2222,
    "ansible_become": True,
    "ansible_become_user": "operator",
    "ansible_become_exe": "{{ inventory_dir }}/sudo",
}
STAND_IN = '#!/bin/sh\necho "$@" >>"$0.log"\nfor last; do :; done\nexec sh -c "$last"\n'
INVENTORY = {
    "all": {"vars": LOCAL, "hosts": {"store": None, "distant": DISTANT}},
    "workers": {"hosts": {"one": None, "two": None}, "vars": {"rack": "east"}},
}
FAILING = """
from ansible_collections.boatyard.kube.plugins.module_utils._adapter import run_module
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host import commands

def work(call):
    done = commands.attempt("sh", "-c", 'echo reading "$0"; echo Error: the cause; exit 1', call.params["token"])
    failure = commands.failure("it failed", done)
    raise Failure(f"no start: {failure}") from failure

run_module(work, {"token": {"no_log": True}})
"""


@pytest.fixture(scope="module", params=["2.19", "2.22"])
def user(request, tmp_path_factory):
    made = User(controllers.controller(request.param), tmp_path_factory.mktemp("home"))
    (made.home / "plays/action_plugins").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("private_api_action.py"), made.home / "plays/action_plugins/probe.py")
    (made.home / "hosts.json").write_text(json.dumps(INVENTORY))
    for name in ("ssh", "sudo"):
        (made.home / name).write_text(STAND_IN)
        (made.home / name).chmod(0o755)
    return made.install(tarball(made.home))


def results(user, hosts, **tasks):
    """Runs each task, and returns their results by host and by the keyword that the task was given under."""
    registering = [{**task, "register": name, "ignore_errors": True} for name, task in tasks.items()]
    content = "{{ {" + ", ".join(f"'{name}': {name}" for name in tasks) + "} | to_json }}"
    save = {"ansible.builtin.copy": {"content": content, "dest": f"{user.home}/{{{{ inventory_hostname }}}}.json"}}
    play = {"hosts": hosts, "gather_facts": False, "tasks": [*registering, save]}
    (user.home / "plays/play.yml").write_text(json.dumps([play]))
    user.run("ansible-playbook", "-i", "hosts.json", "plays/play.yml")
    return [json.loads((user.home / f"{host}.json").read_text()) for host in hosts]


def test_an_action_reaches_another_host_a_new_hosts_variables_and_the_runs_state(user):
    one, two = (found["probed"] for found in results(user, ["one", "two"], probed={"probe": {}}))
    (later,) = (found["probed"] for found in results(user, ["one"], probed={"probe": {}}))

    assert (one["files"], one["directory"], one["rack"]) == ([True, False, True], str(user.home), "east")
    assert (one["other"], one["pinged"]) == ("two", "pong")
    assert {'User="distant-user"', "Port=2222", "distant"} <= set((user.home / "ssh.log").read_text().split())
    assert "-u operator" in (user.home / "sudo.log").read_text()
    assert "ansible_facts" not in one, "the other host's interpreter is no fact of this one"
    assert one["shared"] == two["shared"]
    assert set(one["shared"]).isdisjoint(later["shared"])


def test_a_failures_log_is_printed_once_after_its_cause_and_without_secrets(user):
    (user.home / "plays/library").mkdir()
    (user.home / "plays/library/failing.py").write_text(FAILING)
    task = {"failing": {"token": "{{ 'open' ~ 'sesame' }}"}, "ignore_errors": True}
    (user.home / "plays/play.yml").write_text(json.dumps([{"hosts": "one", "gather_facts": False, "tasks": [task]}]))
    output = user.run("ansible-playbook", "-i", "hosts.json", "plays/play.yml")

    error = output.partition("[ERROR]")[2].splitlines()
    assert error[0].endswith("no start: it failed: the cause: the log of the failure ends:")
    assert error[1:3] == ["    reading ********", "    Error: the cause"]
    assert (output.count("reading"), output.count("opensesame")) == (1, 0)


def test_a_module_takes_a_surveys_text_and_released_names_reach_their_actions(user):
    answers = {"directory": str(user.home / "pki"), "authorities": "{}", "certificates": [], "renew": ""}
    (found,) = results(
        user,
        ["one"],
        requested={"boatyard.kube.pki_request": answers},
        shared_action={"boatyard.kube.component": {"plan": "shceduler"}},
        own_action={"boatyard.kube.survey": {}},
    )

    assert found["requested"]["requests"] == {}
    assert "did you mean scheduler?" in found["shared_action"]["msg"]
    assert found["own_action"]["reached"] is True
