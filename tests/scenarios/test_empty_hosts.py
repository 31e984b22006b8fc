"""On empty hosts: check mode, and what must stop a run. tests/integration/inventories has the refusals of input."""

import pytest

from tests import lab
from tests.lab import binaries

from .cluster import invocations, put, sudo
from .host_files import files
from .playbooks import bootstrap

pytestmark = pytest.mark.extended

HOSTS = ("cp1", "node1")


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    lab.fresh(*HOSTS)


def refused(*arguments, **variables):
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


def test_refused_input_leaves_the_hosts_as_they_were():
    assert "kube_version: 1.29.4 is too old; use 1.31 or newer" in refused(kube_version="v1.29.4")


def test_someone_elses_kubelet():
    unit = "/usr/lib/systemd/system/kubelet.service"
    put("node1", unit, "[Service]\nExecStart=/bin/sleep infinity\n")
    try:
        assert f"node1: someone else's kubelet is here ({unit})" in refused()
    finally:
        sudo("node1", "rm", unit)
        sudo("node1", "systemctl", "daemon-reload")


def test_nodes_that_share_no_link():
    link = sudo("node1", "ip", "-o", "route", "show", "default").split()[4]
    sudo("node1", "ip", "address", "add", "172.31.0.2/24", "dev", link)
    try:
        output = refused(kube_node_subnets=["172.31.0.0/24", str(lab.SUBNET)], network_encapsulation="none")
    finally:
        sudo("node1", "ip", "address", "del", "172.31.0.2/24", "dev", link)
    assert "the routed network needs all nodes on one link" in output
    assert f"kube_node_subnets: [{lab.SUBNET}]" in output
    assert "network_encapsulation: vxlan" in output


def test_workers_alone_cannot_found_a_cluster():
    assert "the cluster has no CAs yet" in refused("--limit", "node1")


def test_a_wrong_checksum_on_one_host_stops_all_before_any_service():
    source = f"dl.k8s.io/release/v{lab.KUBE_VERSION}/bin/linux/{lab.ARCH}/kube-scheduler"
    run = bootstrap(check=False, kube_artifact_checksums={**binaries.checksums(), source: "0" * 64})
    assert not run.ok
    assert f"wrong checksum for {source}" in run.output
    assert "Prepare the operating system" not in run.output
    assert invocations(HOSTS) == {}
    assert sudo("cp1", "find", "/opt/boatyard", "-name", "*kube-scheduler*") == ""
