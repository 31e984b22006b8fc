"""Three control planes meet faults: a killed founding, a failed rollout, and rotate_ca killed in each phase."""

import json
import re

import pytest

from tests.leaks import assert_hidden

from . import rotation
from .cluster import (
    control_plane_secrets,
    etcd_members,
    eventually,
    get,
    invocations,
    journals,
    kubectl,
    ready_nodes,
    restarted_beside_leaders,
)
from .host_files import exists
from .playbooks import bootstrap, killed, play
from .rotation import CONSENT, HOSTS, ROTATE, phase, pod_calls_the_api, read

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    rotation.boot_hosts()


def add_node(name):
    kubectl("create", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}))


@pytest.fixture(scope="module")
def before():
    return rotation.start_clients()


@pytest.fixture(scope="module")
def client(before):
    with rotation.outside_client() as polling:
        yield polling


def test_a_founding_in_batches_is_refused(tmp_path):
    plays = [{"hosts": "kube_control_plane", "serial": 1, "become": True, "roles": ["boatyard.kube.preflight"]}]
    (tmp_path / "play.yml").write_text(json.dumps(plays))
    assert "etcd is founded with all its members" in play(str(tmp_path / "play.yml"), check=False).output


def test_a_founding_that_is_killed_is_finished_by_a_rerun_and_no_secret_is_shown():
    verbose = ("--diff", "-vvv")
    output = killed("boatyard.kube.bootstrap", "Start or bootstrap etcd", hosts_done=1, arguments=verbose)
    assert [exists(host, "/var/lib/etcd/member") for host in HOSTS] == [True, False, False]
    output += bootstrap(*verbose).output
    assert ready_nodes() == sorted(etcd_members()) == HOSTS
    assert [node["spec"].get("taints") for node in get("nodes")["items"]] == [None] * 3
    assert_hidden(output + journals(HOSTS), *control_plane_secrets())


def test_a_rollout_stops_at_the_first_failure():
    started = invocations(HOSTS)
    run = bootstrap(check=False, etcd_extra_args={"no-such-flag": 1})
    assert "flag provided but not defined: -no-such-flag" in run.output
    assert "It is running again on its previous files" in run.output
    first, second = re.findall(r"fatal: .*the rollout stopped at (cp\d)", run.output)
    assert restarted_beside_leaders(started) == {(first, "etcd")} == {(second, "etcd")}


def test_it_needs_every_host_and_check_mode_begins_nothing(before):
    assert "cp3 is not in the run" in play(ROTATE, "--limit", "cp1,cp2", check=False).output
    assert play(ROTATE, "--check").changed
    assert {read("ca.crt", host) for host in HOSTS} == {before["ca.crt"]}


def test_signing_does_not_switch_while_older_pods_or_unknown_nodes_are_there(client):
    # Before the run: from its first write on, any controller manager that wins the lease publishes the new CA.
    add_node("stranger")
    killed(ROTATE, "Refresh the API server", hosts_done=1)
    assert phase() == "trust"
    client.authorities = read("ca.crt")
    refusal = play(ROTATE, check=False).output
    kubectl("delete", "node", "stranger")
    assert phase() == "trust"
    assert "do not trust the new CA: stranger" in refusal
    listed = refusal.partition("before the new CA was published: ")[2].partition(". ")[0]
    assert "default/caller-" in listed
    assert "coredns" not in listed


def test_a_node_that_joined_after_the_new_ca_was_published_is_no_obstacle(client):
    add_node("latecomer")
    killed(ROTATE, "Enter the phase reissue", "Sign them", hosts_done=1, **CONSENT)
    kubectl("delete", "node", "latecomer")
    assert phase() == "reissue"


def test_an_ordinary_bootstrap_in_between_does_no_harm(client):
    bootstrap()
    assert phase() == "reissue"
    assert eventually(pod_calls_the_api)


def test_the_rotation_ends_though_killed_while_it_retires(client):
    killed(ROTATE, "Enter the phase retire", "Restart etcd for new certificates", hosts_done=1, **CONSENT)
    assert phase() == "retire"
    output = play(ROTATE, "-vvv", "--diff", **CONSENT).output
    assert phase() == "done"
    assert_hidden(output + journals(HOSTS), *control_plane_secrets())
    assert (client.failures, client.answers > 100) == ([], True)


def test_only_the_new_credentials_work(before):
    rotation.assert_old_credentials_refused(before)
    rotation.assert_nothing_old_left(before)
    rotation.assert_works()
