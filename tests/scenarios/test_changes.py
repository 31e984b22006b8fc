"""Later runs on a built cluster restart only what they must, under a running workload."""

import json

import pytest

from tests import lab

from . import saved_clusters
from .cluster import (
    HOSTS,
    ask_service,
    eventually,
    get,
    invocations,
    kubectl,
    ready_nodes,
    restarted,
    running_pod,
    start_workload,
    sudo,
)
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)
    start_workload()


def test_a_rerun_still_finds_what_others_have_undone():
    sudo("node1", "systemctl", "stop", "kube-proxy")
    sudo("node2", "sysctl", "net.ipv4.ip_forward=0")
    kubectl("delete", "clusterrolebinding", "boatyard:routes")
    assert bootstrap().changed == dict.fromkeys(HOSTS, 1)
    assert eventually(ask_service)


def test_labels_leave_with_the_inventory_and_those_of_others_stay():
    bootstrap(kubelet_labels={"node-role.kubernetes.io/batch": ""})
    assert "node-role.kubernetes.io/batch" in get("node", "node1")["metadata"]["labels"]
    kubectl("label", "--overwrite", "node", "node1", "team=blue")
    bootstrap()
    labels = get("node", "node1")["metadata"]["labels"]
    assert labels["team"] == "blue"
    assert "node-role.kubernetes.io/batch" not in labels


def test_one_scheduler_flag_restarts_the_scheduler_alone():
    units = invocations()
    assert bootstrap(scheduler_extra_args={"kube-api-qps": 77}).changed == {"cp1": 1}
    assert restarted(units) == {("cp1", "kube-scheduler")}
    assert "--kube-api-qps=77" in sudo("cp1", "ps", "-ww", "-o", "args", "-C", "kube-scheduler")


def test_a_rollback_goes_to_the_last_flags_that_worked():
    run = bootstrap("--limit", "cp1", check=False, scheduler_extra_args={"config": "/etc/os-release"})
    assert "running again on its previous files" in run.output
    assert "--kube-api-qps=77" in sudo("cp1", "ps", "-ww", "-o", "args", "-C", "kube-scheduler")


def test_a_kubelet_setting_that_fails_late_is_undone_too():
    before = sudo("node1", "cat", "/etc/kubernetes/kubelet.yaml")
    run = bootstrap("--limit", "node1", check=False, kubelet_extra_config={"systemReserved": {"memory": "900Ti"}})
    assert "running again on its previous files" in run.output
    assert "Node Allocatable" in run.output
    assert sudo("node1", "cat", "/etc/kubernetes/kubelet.yaml") == before


def test_a_role_works_alone(tmp_path):
    playbook = tmp_path / "site.yml"
    role = {"role": "boatyard.kube.scheduler", "scheduler_verbosity": "3"}
    playbook.write_text(json.dumps([{"hosts": "cp1", "become": True, "gather_facts": False, "roles": [role]}]))
    assert play(playbook).changed == {"cp1": 1}
    assert "--v=3" in sudo("cp1", "ps", "-ww", "-o", "args", "-C", "kube-scheduler")


def test_restarting_containerd_leaves_pods_running():
    def server():
        return sudo("node2", "pgrep", "httpd"), running_pod("web")["status"]["containerStatuses"][0]["restartCount"]

    units, before = invocations(["node2"]), server()
    bootstrap("--limit", "node2", containerd_extra_args={"log-level": "warn"})
    assert restarted(units) == {("node2", "containerd")}
    assert eventually(ask_service)
    assert server() == before


def test_files_that_a_killed_run_wrote_are_not_taken_for_running():
    """The state of a run that was killed between its last write and the restart."""
    state = "/var/lib/boatyard/components/kube-proxy.json"
    sudo("node1", "sed", "-i", 's/"started_with": "[0-9a-f]*"/"started_with": ""/', state)
    units = invocations(["node1"])
    bootstrap()
    assert restarted(units) == {("node1", "kube-proxy")}


def test_the_workload_comes_back_after_all_hosts_reboot():
    def booted():
        """When its init started. Other fields of the file change without a reboot."""
        return sudo("node2", "cat", "/proc/1/stat").split()[21]

    before = booted()
    lab.reboot()
    assert booted() != before
    assert eventually(ask_service, 240).startswith("web-")
    assert eventually(lambda: ready_nodes() == list(HOSTS))
    assert bootstrap().changed == {}
