"""Three control planes and two workers are rebooted, through a refusal, a kill and a budget, while all answers."""

import json
import os
from unittest.mock import patch

import pytest

from tests import stats

from . import rebooting
from .cluster import await_heartbeats, eventually, kubectl, ready_nodes, sudo
from .host_files import exists
from .playbooks import killed, play
from .rebooting import CONTROL_PLANES, HOSTS, REBOOT, boot_ids, ready_replicas, rebooted_since
from .upgrading import cordoned, nodes

pytestmark = pytest.mark.extended

NOTES = "/var/lib/boatyard/reboot.json"


@pytest.fixture(scope="module", autouse=True)
def hooks(tmp_path_factory):
    made = rebooting.Hooks(tmp_path_factory.mktemp("hooks"))
    rebooting.build_cluster(made)
    with patch.dict(os.environ, stats.SHOWN):
        yield made


@pytest.fixture(scope="module")
def clients(hooks):
    with rebooting.ServiceClient(hooks) as service, rebooting.api_client() as api:
        yield service, api


def budget(least):
    return kubectl("patch", "pdb", "web", "-p", json.dumps({"spec": {"minAvailable": least}}))


def states(run):
    return {host: entry["state"] for host, entry in stats.published(run.output)["reboot"].items()}


def test_a_member_that_fails_during_a_turn_keeps_the_host_from_rebooting(hooks):
    before = boot_ids()
    stop = {"command": "systemctl stop kube-apiserver etcd", "delegate_to": "cp3"}
    given = {"reboot_before_tasks": hooks.write("failure", [stop]), "reboot_allow_api_downtime": True}
    run = play(REBOOT, "--limit", "cp2", check=False, **given)
    assert "would lose its quorum without cp3" in run.words
    assert (run.ok, rebooted_since(before), cordoned()) == (False, set(), ["cp2"])

    sudo("cp3", "systemctl", "start", "etcd", "kube-apiserver")
    await_heartbeats("cp1", *HOSTS)
    eventually(lambda: ready_nodes() == list(HOSTS))


def test_the_interrupted_turn_goes_first_and_the_run_is_killed_after_its_second_reboot(hooks, clients):
    before = boot_ids()
    kubectl("cordon", "cp3")
    killed(REBOOT, "Reboot the host", "Reboot the host", "Wait until the host is healthy")
    assert rebooted_since(before) == {"cp1", "cp2"}
    assert [line[:2] for line in hooks.lines()] == [["before", "cp2"], ["after", "cp2"], ["before", "cp1"]]


def test_the_next_run_reboots_neither_again_and_stops_at_a_budget():
    before = boot_ids()
    eventually(lambda: budget(2))
    short = "{{ '3s' if inventory_hostname == 'node1' else '10m' }}"
    run = play(REBOOT, check=False, reboot_drain_timeout=short)
    assert "is held by PodDisruptionBudget default/web (needs 2 healthy pods, has 2)" in run.words
    assert (run.ok, rebooted_since(before), cordoned()) == (False, {"cp3"}, ["cp3", "node1"])
    waiting = dict.fromkeys(("node1", "node2"), "waiting")
    assert states(run) == {"cp1": "finished", "cp2": "done earlier", "cp3": "rebooted", **waiting}


def test_the_last_run_updates_and_reboots_the_workers():
    before = boot_ids()
    budget(1)
    rebooting.install_old_release("node2", "ipset")
    run = play(REBOOT, reboot_update_packages="{{ inventory_hostname == 'node2' }}")
    assert ready_replicas() == 2
    assert rebooted_since(before) == {"node1", "node2"}
    assert states(run) == {**dict.fromkeys(CONTROL_PLANES, "done earlier"), "node1": "rebooted", "node2": "rebooted"}
    assert "ipset" in stats.published(run.output)["reboot"]["node2"]["packages"]
    assert sudo("node2", "ipset", "version").startswith("ipset v")


def test_the_service_and_the_api_have_answered_throughout(clients):
    service, api = clients
    assert (service.failures, api.failures) == ([], [])
    assert len(service.pods) == 4, "both replicas were replaced, and the new ones answer"
    assert api.answers > 100


def test_each_turn_had_its_tasks_while_drained_and_nothing_is_left(hooks):
    order = ("cp2", "cp1", "cp3", "node1", "node2")
    assert hooks.lines() == [[when, host, "cordoned=true"] for host in order for when in ("before", "after")]
    assert (cordoned(), ready_nodes()) == (["cp3"], list(HOSTS)), "an operator's own cordon stays"
    assert {node["metadata"]["name"]: node["status"]["nodeInfo"]["bootID"] for node in nodes()} == boot_ids()
    annotations = {name for node in nodes() for name in node["metadata"]["annotations"]}
    assert not annotations & {"boatyard.kube/cordoned", "boatyard.kube/workloads"}
    assert [host for host in HOSTS if exists(host, NOTES)] == []


def test_check_mode_picks_the_host_that_needs_it_whatever_version_the_inventory_has():
    before = boot_ids()
    sudo("node1", "touch", "/run/reboot-required")
    given = {"reboot_only_if_needed": "yes", "reboot_update_packages": "yes", "kube_version": "1.35.0"}
    run = play(REBOOT, "--check", "--diff", "--limit", "node1,node2", **given)
    assert states(run) == {"node1": "rebooted", "node2": "not needed"}
    assert ("cordon node1" in run.output, "since /run/reboot-required is there" in run.words) == (True, True)
    assert (rebooted_since(before), cordoned(), exists("node1", NOTES)) == (set(), ["cp3"], False)
