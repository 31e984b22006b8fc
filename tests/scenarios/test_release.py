"""A release builds a cluster and a backup. The present code takes the cluster over, resets it, and restores it."""

import re

import pytest

from tools import releases

from .cluster import ask_service, containers, eventually, get, invocations, kubectl, ready_nodes, running_pod, sudo
from .host_files import existing, find
from .playbooks import bootstrap, play
from .recovery import BACKUP, records

HOSTS = ["cp1", "node1"]


@pytest.fixture(scope="module", autouse=True)
def _built_by_the_release(drill, tmp_path_factory):
    release = releases.export(releases.FIRST, tmp_path_factory.mktemp("release"))
    drill.build_cluster(collections=release)
    eventually(lambda: kubectl("rollout", "status", "--timeout=20s", "-n", "kube-system", "deployment/coredns"))
    output = play(BACKUP, "-vvv", collections=release).output
    used = re.findall(r"Using module file (\S+/ansible_collections/\S+)", output)
    assert {path.startswith(str(release)) for path in used} == {True}


def running():
    """Each pod's identity and restarts as the API has them, and each container's process."""
    pods = get("pods", "--all-namespaces")["items"]
    restarts = {pod["metadata"]["uid"]: [s["restartCount"] for s in pod["status"]["containerStatuses"]] for pod in pods}
    return restarts, {host: containers(host) for host in HOSTS}


def test_the_cluster_is_taken_over_with_no_workload_restarted():
    before = running()
    assert len(before[1]["node1"]) >= 4, "two pods, each with its sandbox"
    bootstrap()
    assert eventually(ask_service).startswith("web-")
    assert "No problems." in play("boatyard.kube.status", status_strict=True).output
    assert running() == before
    assert get("configmap", "-n", "kube-system", "boatyard-network")["data"]["encapsulation"] == "none"


def test_it_is_switched_to_vxlan_while_it_runs():
    before = running()
    bootstrap(network_encapsulation="vxlan")
    assert " dev boatyard4 " in sudo("cp1", "ip", "route", "get", running_pod("web")["status"]["podIP"])
    assert ask_service().startswith("web-")
    assert running() == before


def test_it_is_reset():
    kubectl("delete", "secret", "till")
    assert sorted(play("boatyard.kube.reset", reset_confirm=True).changed) == HOSTS
    assert invocations(HOSTS) == {}
    for host in HOSTS:
        assert find(host, existing(host, "/etc", "/var/lib/etcd"), "-name", "*.key", "-o", "-name", "*.wal") == []


def test_its_backup_is_restored_with_the_registry_gone(drill):
    drill.origin.destroy()
    assert len(records(drill.store)) == 1
    drill.restore_and_check(["cp1"], "node1")
    assert ready_nodes() == HOSTS
