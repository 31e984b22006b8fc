"""The playbook `certificates` on a cluster of ours, which it leaves working."""

import re
import subprocess

import pytest

from tests import lab
from tests.leaks import assert_hidden

from . import certificates, cluster, kubeadm, saved_clusters
from .certificates import PKI, digests, served
from .cluster import HOSTS, await_heartbeats, control_plane_secrets, differing, eventually, sudo
from .playbooks import bootstrap

pytestmark = pytest.mark.extended

LIMIT = f"--limit={','.join(HOSTS)}"


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)


def run(*arguments, **variables):
    return certificates.run(LIMIT, *arguments, **variables)


def test_with_nothing_due_it_lists_all_and_applies_no_pending_change():
    before, started = digests(*HOSTS), cluster.invocations()
    done = run(kubelet_extra_config={"maxPods": 57})
    assert (done.changed, digests(*HOSTS), cluster.restarted(started)) == ({}, before, set())
    summary = done.output.partition("DAYS LEFT")[0]
    assert f"certificates on {len(HOSTS)} hosts: 0 expired, 0 due for renewal, 0 damaged." in summary
    assert "There is nothing to do." in summary
    assert re.search(r"pki/apiserver\.crt +kubernetes +\d{4}-\d\d-\d\d +36[45]", done.output)
    assert len(re.findall(r'"kubelet\.conf +kubernetes ', done.output)) == len(HOSTS)


def test_a_damaged_one_is_foreseen_and_renewed_within_a_limit():
    sudo("node1", "truncate", "-s", "200", f"{PKI}/kubelet.crt")
    before = digests(*HOSTS)
    assert re.search(r"pki/kubelet\.crt +DAMAGED", certificates.run("-l", "node1", certificates_renew="none").output)
    assert "would be renewed: its file is damaged" in certificates.run("-l", "node1", "--check").output
    assert digests(*HOSTS) == before
    assert "renewed: its file is damaged" in certificates.run("-l", "node1").output
    assert differing(before, digests(*HOSTS)) == {("node1", f"{PKI}/kubelet.crt")}


def test_all_are_renewed_while_the_only_api_server_answers():
    before, serial, started = digests(*HOSTS), served("cp1")["serialNumber"], cluster.invocations()
    with certificates.no_failed_request("cp1"):
        run("-vvv", "--diff", certificates_renew="all")
        eventually(lambda: served("cp1")["serialNumber"] != serial)
    # routes.conf names its files, and holds no copy.
    leaves = {place for place in before if not re.search(r"(\.key|ca(-\w+)?\.crt|routes\.conf)$", place[1])}
    assert leaves <= differing(before, digests(*HOSTS))
    restarted = {unit for _, unit in cluster.restarted(started)}
    assert {"kube-controller-manager", "kube-scheduler", "kubelet"} <= restarted
    assert not restarted & {"etcd", "kube-apiserver", "containerd"}
    assert bootstrap(LIMIT).changed == {}


def test_kubeadm_and_openssl_accept_them(tmp_path):
    archive = "tar -C /etc/kubernetes -cf - . | base64"
    subprocess.run(
        ["sh", "-c", "base64 -d | tar -xf -"],
        input=sudo("cp1", "sh", "-c", archive),
        text=True,
        cwd=tmp_path,
        check=True,
    )
    pki = tmp_path / "pki"
    leaves = [path for path in pki.rglob("*.crt") if not re.search(r"ca(-\w+)?$", path.stem)]
    assert len(leaves) > 10
    for leaf in leaves:
        issuer = (
            "etcd/ca" if "etcd" in str(leaf.relative_to(pki)) else "front-proxy-ca" if "front" in leaf.name else "ca"
        )
        subprocess.run(["openssl", "verify", "-x509_strict", "-CAfile", pki / f"{issuer}.crt", leaf], check=True)

    kubeadm.fetch_program("cp1", "kubeadm", "/var/tmp")
    config = f"apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v{lab.KUBE_VERSION}\n"
    shown = sudo("cp1", "/var/tmp/kubeadm", "certs", "check-expiration", "--config=/dev/stdin", input=config)
    sudo("cp1", "rm", "/var/tmp/kubeadm")
    assert "MISSING" not in shown
    assert len(re.findall(r" 36[45]d ", shown)) == 11


def test_one_added_san_reissues_the_api_servers_certificate_and_nothing_else():
    before, started = digests(*HOSTS), cluster.invocations()
    bootstrap(LIMIT, apiserver_extra_sans=["api.example.org"])
    assert differing(before, digests(*HOSTS)) == {("cp1", f"{PKI}/apiserver.crt")}
    eventually(lambda: ("DNS", "api.example.org") in served("cp1")["subjectAltName"])
    assert cluster.restarted(started) == set()


def test_one_run_brings_back_a_cluster_whose_leaves_have_all_expired():
    cluster.start_workload()
    certificates.expire(*HOSTS)
    run()
    await_heartbeats("cp1", *HOSTS, "kube-controller-manager", "kube-scheduler")
    eventually(lambda: cluster.ready_nodes() == sorted(HOSTS))
    eventually(cluster.ask_service)
    assert eventually(lambda: cluster.kubectl("logs", "-n", "kube-system", "deployment/coredns"))
    assert "EXPIRED" not in run(certificates_renew="none").output


def test_no_journal_holds_a_key():
    assert_hidden(cluster.journals(HOSTS), *control_plane_secrets())
