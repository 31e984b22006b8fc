"""A cluster on Kubernetes 1.33 and containerd 1 with a workload, and what must hold once it is upgraded."""

import json
from functools import partial
from pathlib import Path

from tests import lab

from .cluster import HOSTS, eventually, get, kubectl, sudo
from .host_files import find
from .playbooks import bootstrap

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
    return find("cp1", ["/var/lib/boatyard"], "-path", f"{SNAPSHOTS}/*", "-type", "f", "-printf", "%p %m %u %T@\\n")


def build_old_cluster():
    """Returns the pollers as they were when they began to count."""
    lab.fresh(*HOSTS)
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


def assert_one_snapshot_that_restores():
    [(path, mode, owner, _)] = map(str.split, snapshots())
    assert (path.partition("Z-")[2], mode, owner) == (f"kubernetes-1.33.4-etcd-{lab.ETCD_VERSION}.db", "600", "root")
    sudo("cp1", "etcdutl", "snapshot", "restore", path, "--data-dir=/tmp/restored")


def assert_upgraded_with_no_failed_request(first_pollers):
    assert kubelets() == dict.fromkeys(HOSTS, lab.KUBE_VERSION)
    runtimes = {node["status"]["nodeInfo"]["containerRuntimeVersion"] for node in nodes()}
    assert all(runtime.startswith("containerd://2.") for runtime in runtimes)
    assert sudo("node1", "ls", "/opt/boatyard/kubernetes").split() == ["1.33.4", lab.KUBE_VERSION]

    assert len(pollers()) == 2
    for poller, status in pollers().items():
        heard = answers(poller)
        assert status["containerID"] == first_pollers[poller]["containerID"], json.dumps(status)
        assert [line for line in heard if not line.startswith("web-")] == []
        assert len(set(heard)) >= 4, "both replicas were replaced, and the new ones answer"
