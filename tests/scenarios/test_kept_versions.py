"""With no version in the inventory, a cluster keeps its own through a rerun, a new worker and a restore."""

import pytest

from tests import lab

from .cluster import ask_service, eventually, get, invocations, ready_nodes, restarted, sudo
from .playbooks import bootstrap, play
from .recovery import BACKUP, RESTORE

pytestmark = pytest.mark.extended

# The lab's mirror has no default release but that of the CNI plugins, so a run that wanted another would fail.
UNSET = dict.fromkeys(
    (
        "kube_version",
        "etcd_version",
        "containerd_version",
        "containerd_runc_version",
        "network_cni_version",
        "addons_coredns_version",
    ),
    "",
)


@pytest.fixture(scope="module", autouse=True)
def _built(drill):
    drill.build_cluster()


def versions(host):
    return sorted(sudo(host, "sh", "-c", "ls -d /opt/boatyard/*/[0-9]*").split())


def coredns_image():
    return get("deployment", "coredns", "-n", "kube-system")["spec"]["template"]["spec"]["containers"][0]["image"]


def test_a_rerun_changes_nothing_and_status_warns_of_the_end_of_support():
    before = invocations(["cp1", "node1"])
    assert bootstrap(**UNSET).changed == {}
    assert restarted(before) == set()
    assert "Kubernetes 1.34 has had no fixes" in play("boatyard.kube.status", status_strict=True, **UNSET).output


def test_the_kubelet_starts_after_containerd_is_ready():
    lab.reboot("node1")
    eventually(lambda: sudo("node1", "systemctl", "is-active", "kubelet"))
    ready, started = (
        int(sudo("node1", "systemctl", "show", "--value", "-p", f"{moment}TimestampMonotonic", unit))
        for unit, moment in (("containerd", "ActiveEnter"), ("kubelet", "ExecMainStart"))
    )
    assert ready <= started
    assert "containerd.sock: connect" not in sudo("node1", "journalctl", "-b", "-u", "kubelet")


def test_a_new_worker_gets_the_clusters_versions():
    lab.up("node2")
    bootstrap("--limit", "node2", **UNSET)
    assert versions("node2") == versions("node1")


def test_a_restore_on_new_hosts_gets_the_backups_versions(drill):
    before = versions("cp1"), coredns_image()
    play(BACKUP, **UNSET)
    drill.lose_everything("cp1", "node1")
    play(RESTORE, restore_registry=drill.rescue.host, **UNSET)
    assert (versions("cp1"), coredns_image()) == before
    assert ready_nodes() == ["cp1", "node1"]
    assert eventually(ask_service).startswith("web-")
