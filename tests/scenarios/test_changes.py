"""Later runs on a built cluster."""

import base64
import json
import re
import stat

from tests import lab

from .cluster import (
    HOSTS,
    ask_service,
    bootstrap,
    eventually,
    files,
    get,
    invocations,
    kubectl,
    play,
    ready_nodes,
    restarted,
    restarted_beside_leaders,
    running_pod,
    start_workload,
    sudo,
)


def secrets():
    """A telling piece of each of the control plane's secrets, as it is and as a kubeconfig embeds it."""
    pki = "/etc/kubernetes/pki"
    keys = [sudo("cp1", "cat", path) for path in sudo("cp1", "find", pki, "-name", "*.key").split()]
    encryption = json.loads(sudo("cp1", "cat", f"{pki}/encryption.json"))["resources"][0]["providers"][0]
    pieces = [key.splitlines()[1] for key in keys] + [base64.b64encode(key.encode()).decode()[60:120] for key in keys]
    return [*pieces, encryption["secretbox"]["keys"][0]["secret"]]


def test_a_rerun_changes_and_restarts_nothing():
    start_workload()
    units, written = invocations(), files()
    rerun = bootstrap("-vvv")
    assert rerun.changed == {}
    assert set(re.findall(r"Using module file \S+/(\w+)\.py", rerun.output)) == {"survey", "rehearsal"}
    assert bootstrap("--check", "--diff").changed == {}
    assert restarted(units) == set()
    assert files() == written


def test_a_rerun_still_finds_what_others_have_undone():
    sudo("node1", "systemctl", "stop", "kube-proxy")
    sudo("node2", "sysctl", "net.ipv4.ip_forward=0")
    kubectl("delete", "clusterrolebinding", "boatyard:routes")
    assert bootstrap().changed == dict.fromkeys(HOSTS, 1)
    assert eventually(ask_service)


def test_check_mode_foretells_a_change_and_makes_none(tmp_path):
    change = {
        "apiserver_extra_sans": ["api.example.org"],
        "apiserver_verbosity": 1,
        "kubelet_labels": {"node-role.kubernetes.io/batch": ""},
        "addons_coredns_replicas": 3,
        "kube_admin_kubeconfig": str(tmp_path / "new" / "admin.conf"),
    }
    units, written = invocations(), files()
    foretold = bootstrap("--check", "--diff", "-vvv", **change)
    assert "issue /etc/kubernetes/pki/apiserver.crt: its SANs changed" in foretold.output
    assert "restart kube-apiserver.service" in foretold.output
    assert (restarted(units), files(), list(tmp_path.iterdir())) == (set(), written, [])
    assert get("-n", "kube-system", "deploy/coredns")["spec"]["replicas"] == 2

    done = bootstrap("--diff", "-vvv", **change)
    assert restarted_beside_leaders(units) == {("cp1", "kube-apiserver")}
    assert set(re.findall(r"restart (\S+)\.service", done.output)) == {"kube-apiserver"}
    # Signing and installing are two more tasks than check mode has, and one of them writes.
    assert done.changed == {**foretold.changed, "cp1": foretold.changed["cp1"] + 1}
    assert [piece for piece in secrets() if piece in foretold.output + done.output] == []

    saved = tmp_path / "new" / "admin.conf"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    listed = lab.run("kubectl", "--kubeconfig", saved, "--cache-dir", tmp_path, "get", "nodes", "--no-headers").stdout
    assert listed.count("batch") == 3


def test_labels_leave_with_the_inventory_and_those_of_others_stay():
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


def test_a_flag_that_breaks_a_component_is_reported_and_undone():
    unit = "/etc/systemd/system/kube-scheduler.service"
    before = sudo("cp1", "cat", unit)
    run = bootstrap(check=False, scheduler_extra_args={"config": "/nonexistent.yaml"})
    assert not run.ok
    assert "open /nonexistent.yaml: no such file or directory" in run.output
    assert "running again on its previous files" in run.output
    assert sudo("cp1", "cat", unit) == before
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
