"""The playbook `certificates` on a one-node cluster that kubeadm built."""

import json
import re

import pytest

from tests import examples, lab
from tests.leaks import assert_hidden

from . import certificates, cluster, saved_clusters
from .certificates import digests, served
from .cluster import await_heartbeats, differing, eventually, sudo
from .playbooks import play

pytestmark = pytest.mark.extended

HOST = saved_clusters.Kubeadm.HOST
CONTROLLERS = {"kube-controller-manager", "kube-scheduler"}
CLIENT = "/var/lib/kubelet/pki/kubelet-client-current.pem"


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers, saved_clusters.Kubeadm)
    lab.discard("node1", "node2")


def run(*arguments, **variables):
    # The lab's inventory has it as a worker, and cp1 is asked first but has another cluster's CA.
    return certificates.run("-l", HOST, *arguments, kube_control_plane_hosts=["cp1", HOST], **variables)


def processes():
    programs = (*CONTROLLERS, "etcd", "kube-apiserver", "/usr/bin/kubelet")
    listed = (line.split() for line in sudo(HOST, "ps", "-eo", "pid=,args=").splitlines())
    return {words[1]: words[0] for words in listed if words[1] in programs}


def with_kubelet(programs, done):
    """The kubelet waits longer after each end of a container, and the run restarts one that waits too long."""
    return programs | ({"/usr/bin/kubelet"} if "restart kubelet.service" in done.output else set())


def test_with_nothing_due_it_only_lists():
    before, running = digests(HOST), processes()
    assert re.search(r"Built by kubeadm.*super-admin\.conf +kubernetes +\S+ +36[45]", run().output, re.S)
    assert (digests(HOST), processes(), len(running)) == (before, running, 5)


def test_all_are_renewed_with_their_sans_while_the_api_answers():
    before, old, running = digests(HOST), served(HOST), processes()
    foreseen = run("--check", "--diff", certificates_renew="all").output
    assert foreseen.count("would be renewed: renewal was asked for") == 11
    assert set(re.findall(r"^restart (\S+)$", foreseen, re.M)) == CONTROLLERS
    assert (digests(HOST), processes()) == (before, running)

    with certificates.no_failed_request(HOST):
        done = run("-vvv", "--diff", certificates_renew="all")
    new, after = served(HOST), digests(HOST)
    assert (new["subjectAltName"], new["subject"]) == (old["subjectAltName"], old["subject"])
    assert new["serialNumber"] != old["serialNumber"]
    assert len(differing(before, after)) == 12
    assert after[HOST, "/root/.kube/config"] == after[HOST, "/etc/kubernetes/admin.conf"]
    assert differing(running, processes()) == with_kubelet(CONTROLLERS, done)
    assert len(re.findall(r" 36[45]d ", sudo(HOST, "kubeadm", "certs", "check-expiration"))) == 11
    assert run().changed == {}


def test_a_run_that_ended_before_the_restart_is_finished_by_the_next():
    running = processes()
    sudo(HOST, "touch", "/etc/kubernetes/scheduler.conf")
    done = run("--diff")
    assert differing(running, processes()) == with_kubelet({"kube-scheduler"}, done)


def test_one_run_brings_it_back_when_all_have_expired():
    key = sudo(HOST, "cat", CLIENT).partition("END CERTIFICATE")[2]
    certificates.expire(HOST)
    done = run("-vvv", "--diff")
    assert len(re.findall(r'^ +"\S+ .* renewed: it has expired",?$', done.output, re.M)) >= 12
    assert sudo(HOST, "cat", CLIENT).partition("END CERTIFICATE")[2] == key
    await_heartbeats(HOST, HOST, *CONTROLLERS)
    assert eventually(lambda: cluster.kubectl("logs", "-n", "kube-system", f"etcd-{HOST}", host=HOST))
    assert run().changed == {}
    assert_hidden(cluster.journals([HOST]))


def test_the_modules_examples_run(tmp_path):
    (tmp_path / "examples.yml").write_text(json.dumps(examples.of_plugins(HOST, examples.ON_KUBEADM)))
    done = play(tmp_path / "examples.yml", "-l", HOST)
    assert (done.changed, done.output.count("PLAY [kubeadm_")) == ({}, 4)
