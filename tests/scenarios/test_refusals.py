"""On empty hosts: what must stop a run, and check mode."""

import pytest

from tests import lab

from .cluster import bootstrap, files, invocations, put, sudo

HOSTS = ("cp1", "node1")


def refusal(*arguments, **variables):
    """The output of a run that must fail and leave the hosts as they were."""
    before = files(HOSTS)
    run = bootstrap(*arguments, check=False, **variables)
    assert not run.ok, run.output
    assert files(HOSTS) == before
    return run.output


def test_check_mode_completes_and_writes_nothing():
    before = files(HOSTS)
    run = bootstrap("--check", "--diff")
    assert set(run.changed) == set(HOSTS)
    assert "+++ after: /etc/systemd/system/kube-apiserver.service" in run.output
    assert "+++ after: Deployment kube-system/coredns" in run.output
    assert files(HOSTS) == before


def test_all_problems_come_in_one_message():
    output = refusal(kube_pod_cidrs="10.96.0.0/16", kube_version="1.34", kube_node_name="Same_Name", etcd_peer_port="x")
    assert "kube_pod_cidrs: 10.96.0.0/16 overlaps kube_service_cidrs 10.96.0.0/12" in output
    assert "kube_version: '1.34' is not a version" in output
    assert "cp1, node1 all have the node name same-name" in output
    assert "etcd_peer_port: 'x' is not a whole number" in output


def test_a_version_that_is_too_old():
    assert "kube_version: 1.29.4 is too old; use 1.31 or newer" in refusal(kube_version="v1.29.4")


@pytest.mark.parametrize("inventory", ["[kube_control_plane]\n[kube_node]\nnode1\n", "[masters]\ncp1\n"])
def test_an_empty_control_plane_group(inventory, tmp_path):
    (tmp_path / "hosts").write_text(inventory)
    done = lab.run("ansible-playbook", "-i", tmp_path / "hosts", "boatyard.kube.bootstrap", check=False)
    assert done.returncode != 0
    assert "there is no control plane: put a host in the group kube_control_plane" in done.stdout


def test_someone_elses_kubelet():
    unit = "/usr/lib/systemd/system/kubelet.service"
    put("node1", unit, "[Service]\nExecStart=/bin/sleep infinity\n")
    try:
        assert f"node1: someone else's kubelet is here ({unit})" in refusal()
    finally:
        sudo("node1", "rm", unit)
        sudo("node1", "systemctl", "daemon-reload")


def test_nodes_that_share_no_link():
    link = sudo("node1", "ip", "-o", "route", "show", "default").split()[4]
    sudo("node1", "ip", "address", "add", "172.31.0.2/24", "dev", link)
    try:
        output = refusal(kube_node_subnets=["172.31.0.0/24", str(lab.SUBNET)])
    finally:
        sudo("node1", "ip", "address", "del", "172.31.0.2/24", "dev", link)
    assert "the routed network needs all nodes on one link" in output
    assert f"kube_node_subnets: [{lab.SUBNET}]" in output
    assert "flannel with vxlan, or none and install Cilium or Calico" in output


def test_workers_alone_cannot_found_a_cluster():
    assert "the cluster has no CAs yet" in refusal("--limit", "node1")


def test_a_wrong_checksum_on_one_host_stops_all_before_any_service():
    source = f"dl.k8s.io/release/v{lab.KUBE_VERSION}/bin/linux/{lab.ARCH}/kube-scheduler"
    run = bootstrap(check=False, kube_artifact_checksums={source: "0" * 64})
    assert not run.ok
    assert f"wrong checksum for {source}" in run.output
    assert "Prepare the operating system" not in run.output
    assert invocations(HOSTS) == {}
    assert sudo("cp1", "find", "/opt/boatyard", "-name", "*kube-scheduler*") == ""
