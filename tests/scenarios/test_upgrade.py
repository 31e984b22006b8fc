"""One cluster goes from 1.33 and containerd 1 to 1.34 and containerd 2. The tests are its story, in order."""

import json
from functools import partial
from pathlib import Path

import pytest

from tests import lab

from . import cluster
from .cluster import HOSTS, bootstrap, eventually, get, invocations, killed, kubectl, play, restarted, sudo

UPGRADE, STATUS = "boatyard.kube.upgrade", "boatyard.kube.status"
OLD = {"kube_version": "1.33.4", "containerd_version": lab.CONTAINERD_1_VERSION}
SNAPSHOTS = "/var/lib/boatyard/snapshots"
ANCIENT = "/opt/boatyard/kubernetes/1.32.3"


def pollers():
    """The status of each one's container."""
    pods = get("pods", "-l", "app=poller")["items"]
    return {pod["metadata"]["name"]: pod["status"]["containerStatuses"][0] for pod in pods}


def answers(poller):
    return kubectl("exec", poller, "--", "cat", "/tmp/answers").splitlines()


def kubelets():
    return {node["metadata"]["name"]: node["status"]["nodeInfo"]["kubeletVersion"][1:7] for node in nodes()}


def nodes():
    return get("nodes")["items"]


def cordoned():
    return [node["metadata"]["name"] for node in nodes() if node["spec"].get("unschedulable")]


def snapshots():
    return sudo("cp1", "find", SNAPSHOTS, "-type", "f", "-printf", "%p %m %u %T@\\n", check=False).splitlines()


def budget(least):
    kubectl("patch", "pdb", "web", "-p", json.dumps({"spec": {"minAvailable": least}}))


@pytest.fixture(scope="module", autouse=True)
def old_cluster():
    """The pollers as they were when they began to count."""
    lab.add_kubernetes(OLD["kube_version"])
    bootstrap(**OLD)
    workload = Path(__file__).with_name("upgrade_workload.yml").read_text()
    # The pollers first: on cgroup v1, the first pod of a QoS class is the one that a restart of containerd endangers.
    for selector, rollout in (("app=poller", "daemonset/poller"), ("app!=poller", "deployment/web")):
        eventually(partial(kubectl, "apply", "-l", selector, "-f", "-", input=workload))
        eventually(partial(kubectl, "rollout", "status", "--timeout=20s", rollout))
    eventually(lambda: kubectl("rollout", "status", "--timeout=20s", "-n", "kube-system", "deployment/coredns"))
    for poller in pollers():
        eventually(lambda poller=poller: {line[:4] for line in answers(poller)[-10:]} == {"web-"})
        kubectl("exec", poller, "--", "sh", "-c", ": >/tmp/answers")
    sudo("node1", "mkdir", "-p", f"{ANCIENT}/bin")
    return pollers()


def test_status_of_a_sound_cluster_passes_and_another_version_is_drift():
    before = cluster.files()
    sound = play(STATUS, status_strict=True, **OLD)
    for expected in ("No problems.", "No drift", "leader", "Members: cp1", "Nearest certificate expiry: 20"):
        assert expected in sound.output
    behind = play(STATUS, check=False, status_strict="yes")
    assert not behind.ok
    assert f"cp1, node1, node2: kubelet is at 1.33.4, and the inventory has {lab.KUBE_VERSION}" in behind.output
    assert cluster.files() == before


def test_what_is_unsafe_is_refused_with_nothing_restarted():
    before = invocations()
    assert "the playbook boatyard.kube.upgrade changes the version" in bootstrap(check=False).output
    assert "go to 1.34 before 1.35.0" in play(UPGRADE, check=False, kube_version="1.35.0").output
    assert "widen --limit" in play(UPGRADE, "--limit", "node1", check=False).output

    kubectl("run", "bare", "--image=lab/web:1", '--overrides={"spec": {"nodeName": "node2"}}')
    assert "no controller would start again: default/bare" in play(UPGRADE, check=False).output
    kubectl("delete", "pod", "bare", "--now")

    removed = play(UPGRADE, check=False, proxy_feature_gates={"PodDisruptionConditions": True})
    assert "unrecognized feature gate: PodDisruptionConditions" in removed.output
    assert (restarted(before), snapshots(), cordoned()) == (set(), [], [])


def test_check_mode_tells_what_would_happen_and_does_none_of_it():
    before, files = invocations(), cluster.files()
    run = play(UPGRADE, "--check", "--diff", upgrade_batch="100%")
    assert run.output.count("PLAY [Upgrade a batch of workers]") == 1
    for expected in ("save a snapshot", "restart kube-apiserver.service", "cordon node2", f"remove {ANCIENT}"):
        assert expected in run.output
    assert (restarted(before), cordoned(), cluster.files()) == (set(), [], files)


def test_a_killed_run_is_taken_up_by_the_next():
    killed(UPGRADE, "Run kube-apiserver", "changed")
    taken = snapshots()
    [(path, mode, owner, _)] = map(str.split, taken)
    assert (path.partition("Z-")[2], mode, owner) == (f"kubernetes-1.33.4-etcd-{lab.ETCD_VERSION}.db", "600", "root")
    sudo("cp1", "etcdutl", "snapshot", "restore", path, "--data-dir=/tmp/restored")

    play(UPGRADE, "--limit", "cp1")
    assert kubelets() == {"cp1": lab.KUBE_VERSION, "node1": "1.33.4", "node2": "1.33.4"}
    assert (cordoned(), snapshots()) == ([], taken)


def test_a_budget_that_allows_nothing_stops_the_run():
    budget(2)
    before, held = invocations(), min(pod["spec"]["nodeName"] for pod in get("pods", "-l", "app=web")["items"])
    run = play(UPGRADE, "--limit", held, check=False, upgrade_drain_timeout="2s")
    assert "is held by PodDisruptionBudget default/web (needs 2 healthy pods, has 2)" in run.output
    assert (run.ok, cordoned(), restarted(before)) == (False, [held], set())


def test_the_rerun_finishes_and_the_service_has_answered_throughout(old_cluster):
    budget(1)
    taken = snapshots()
    kubectl("cordon", "cp1")
    play(UPGRADE)
    assert kubelets() == dict.fromkeys(HOSTS, lab.KUBE_VERSION)
    runtimes = {node["status"]["nodeInfo"]["containerRuntimeVersion"] for node in nodes()}
    assert all(runtime.startswith("containerd://2.") for runtime in runtimes)
    assert cordoned() == ["cp1"], "an operator's own cordon stays"
    assert snapshots() == taken
    assert sudo("node1", "ls", "/opt/boatyard/kubernetes").split() == ["1.33.4", lab.KUBE_VERSION]

    assert len(pollers()) == 2
    for poller, status in pollers().items():
        heard = answers(poller)
        assert status["containerID"] == old_cluster[poller]["containerID"], json.dumps(status)
        assert [line for line in heard if not line.startswith("web-")] == []
        assert len(set(heard)) >= 4, "both replicas were replaced, and the new ones answer"


def test_with_nothing_to_do_nothing_changes():
    before, pods = invocations(), kubectl("get", "pods", "-A", "-o", "name", "-l", "app")
    assert play(UPGRADE).changed == {}
    assert restarted(before) == set()
    assert kubectl("get", "pods", "-A", "-o", "name", "-l", "app") == pods
    assert "would be a downgrade" in play(UPGRADE, check=False, **OLD).output


def test_status_reports_a_stopped_unit_and_drift_and_upgrade_refuses_to_start():
    sudo("node1", "systemctl", "stop", "kube-proxy")
    sudo("node2", "tee", "-a", "/etc/containerd/config.toml", input="# By hand.\n")
    kubectl("label", "node", "cp1", "node-role.kubernetes.io/control-plane-")
    report = play(STATUS).output
    assert "- node1: kube-proxy is stopped" in report
    assert "- node2: containerd differs: /etc/containerd/config.toml" in report
    assert "- cp1: its node's labels differ: node-role.kubernetes.io/control-plane" in report
    assert "node1: kube-proxy is stopped. Mend that first" in play(UPGRADE, check=False).output


def test_status_works_without_an_api_server_a_host_or_a_valid_inventory():
    sudo("cp1", "systemctl", "stop", "etcd", "kube-apiserver", "--no-block")
    lab.poweroff("node2")
    report = play(STATUS, kube_pod_cidrs="nonsense").output
    for expected in ("cp1: etcd ", "no API server answers", "node2: it cannot be read", "would refuse: kube_pod_cidrs"):
        assert expected in report
    assert "- node1: kube-proxy is stopped" in report
