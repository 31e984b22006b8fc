"""A node loses its rules, its Node, its DNS or its rights. Each heals, or `bootstrap` mends or names it."""

import ipaddress
import json
import re
import urllib.request
from contextlib import suppress

import pytest

from tests import lab

from . import saved_clusters
from .cluster import (
    ask_service,
    attempt,
    eventually,
    get,
    invocations,
    kubectl,
    restarted,
    running_pod,
    start_workload,
    sudo,
)
from .faults import dropping
from .playbooks import bootstrap, killed, play

pytestmark = pytest.mark.extended

STATUS, HOST_PORT = "boatyard.kube.status", 18080
MANUAL_IP = "10.96.0.99"
BARE_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "bare"},
    "spec": {
        "nodeName": "node1",
        "terminationGracePeriodSeconds": 0,
        "containers": [
            {"name": "web", "image": "lab/web:1", "ports": [{"containerPort": 8080, "hostPort": HOST_PORT}]}
        ],
    },
}


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    saved_clusters.start(saved_clusters.TwoWorkers)
    start_workload()
    kubectl("create", "-f", "-", input=json.dumps(BARE_POD))
    eventually(host_port_answers)


def host_port_answers():
    with (
        suppress(OSError),
        urllib.request.urlopen(f"http://{lab.host('node1').address}:{HOST_PORT}", timeout=2) as page,
    ):
        return page.read().strip() == b"bare"
    return False


def problems():
    run = play(STATUS, "--limit", "node1", check=False, status_strict=True)
    assert not run.ok
    return run.words.partition("PROBLEMS")[2].partition("DRIFT")[0]


def pod_range(node):
    return ipaddress.ip_network(get("node", node)["spec"]["podCIDR"])


@pytest.mark.parametrize("flush", ["nft flush ruleset", "iptables --table nat --flush"])
def test_flushed_rules_come_back_within_a_minute_with_no_run(flush):
    sudo("node1", "systemctl", "stop", "boatyard-netfilter")
    sudo("node1", *flush.split())
    assert not host_port_answers()
    sudo("node1", "systemctl", "start", "boatyard-netfilter")
    eventually(lambda: host_port_answers() and ask_service(), 60)

    sudo("node1", *flush.split())

    eventually(lambda: host_port_answers() and ask_service(), 60)


def test_rules_that_went_unnoticed_are_a_problem_and_bootstrap_brings_them_back():
    sudo("node1", "nft", "delete", "table", "ip", "kube-proxy")
    units = invocations()

    assert "node1: the Service kubernetes does not answer at 10.96.0.1" in problems()
    assert (bootstrap("--check").changed, restarted(units)) == ({"node1": 1}, set())
    assert (bootstrap().changed, restarted(units)) == ({"node1": 1}, {("node1", "kube-proxy")})
    assert ask_service()


def point_the_service_at(*addresses):
    """The Service `manual` has no selector, so its endpoints change only here."""
    service = {"apiVersion": "v1", "kind": "Service", "spec": {"clusterIP": MANUAL_IP, "ports": [{"port": 443}]}}
    endpoints = [{"addresses": [address]} for address in addresses]
    slice_ = {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4"}
    metadata = {"name": "manual", "labels": {"kubernetes.io/service-name": "manual"}}
    for wanted in (service, {**slice_, "ports": [{"port": 6443}], "endpoints": endpoints}):
        kubectl("apply", "-f", "-", input=json.dumps({**wanted, "metadata": metadata}))


def service_answers():
    return not attempt("node1", "timeout", "2", "bash", "-c", f": >/dev/tcp/{MANUAL_IP}/443").returncode


def chain_of_the_endpoint():
    """Its name and its rules, on node1."""
    rules = sudo("node1", "nft", "list", "table", "ip", "kube-proxy")
    name, body = re.search(r"chain (endpoint-\w+-default/manual/\S+) \{([^}]*)", rules).groups()
    return name, body.strip()


def test_a_kube_proxy_that_was_down_while_an_endpoint_came_back_serves_it():
    point_the_service_at(lab.host("cp1").address)
    eventually(service_answers, 20)
    point_the_service_at()
    eventually(lambda: not chain_of_the_endpoint()[1], 20)
    sudo("node1", "systemctl", "stop", "kube-proxy")
    point_the_service_at(lab.host("cp1").address)

    sudo("node1", "systemctl", "start", "kube-proxy")

    eventually(service_answers, 20)


def test_a_restart_mends_a_kube_proxy_that_uses_an_empty_chain_already():
    sudo("node1", "nft", "flush", "chain", "ip", "kube-proxy", chain_of_the_endpoint()[0])
    assert not service_answers()

    sudo("node1", "systemctl", "restart", "kube-proxy")

    eventually(service_answers, 20)


def test_dns_that_does_not_answer_is_a_problem_and_fails_that_node_alone():
    with dropping("node1", "udp dport 53"):
        assert "node1: the cluster's DNS at 10.96.0.10 does not work" in problems()
        run = bootstrap(check=False)

    assert [line.split()[1] for line in run.output.splitlines() if line.startswith("fatal:")] == ["[node1]:"]
    assert "look at CoreDNS' pods" in run.words


def test_a_runtime_that_starts_no_pod_fails_the_run_and_the_next_one_too():
    runtime = {"containerd": {"runtimes": {"runc": {"options": {"BinaryName": "/usr/bin/false"}}}}}
    broken = {"containerd_extra_config": {"plugins": {"io.containerd.cri.v1.runtime": runtime}}}
    killed("boatyard.kube.bootstrap", "Run kube-proxy and the pod network", arguments=("--limit", "node2"), **broken)

    run = bootstrap("--limit", "node2", check=False, **broken)

    assert (run.ok, run.changed) == (False, {})
    assert "no pod starts on node2: Failed to create pod sandbox" in run.words
    bootstrap("--limit", "node2")
    assert "boatyard-trial" not in kubectl("get", "pods", "-n", "kube-system")


def test_a_node_that_gets_its_range_back_from_another_reaches_its_pods_again():
    """A restore does this to a node that is newer than the backup."""
    own, saved = str(pod_range("node1")), get("node", "node1")
    del saved["metadata"]["resourceVersion"]
    status = {"addresses": [{"type": "InternalIP", "address": lab.host("node2").address}]}
    other = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "other"}, "spec": saved["spec"], "status": status}
    # The pods are to outlive their Node.
    sudo("cp1", "systemctl", "kill", "--signal=STOP", "kube-controller-manager")
    kubectl("delete", "node", "node1")
    kubectl("create", "-f", "-", input=json.dumps(other))
    eventually(lambda: " via " in sudo("node1", "ip", "route", "show", own), 30)

    kubectl("delete", "node", "other")
    kubectl("create", "-f", "-", input=json.dumps(saved))
    sudo("cp1", "systemctl", "kill", "--signal=CONT", "kube-controller-manager")

    eventually(lambda: "dev cni0" in sudo("node1", "ip", "route", "show", own), 30)
    eventually(lambda: host_port_answers() and ask_service(), 60)


def test_a_deleted_node_registers_again_and_its_pods_move_to_its_new_range():
    former = pod_range("node1")
    # The pods are to outlive their Node, as they do when it is back within a minute.
    sudo("cp1", "systemctl", "kill", "--signal=STOP", "kube-controller-manager")
    kubectl("delete", "node", "node1")
    assert "node1: the Node node1 is gone" in problems()
    sudo("cp1", "systemctl", "kill", "--signal=CONT", "kube-controller-manager")
    usurper = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "usurper"}, "spec": {"podCIDRs": [str(former)]}}
    kubectl("create", "-f", "-", input=json.dumps(usurper))

    run = bootstrap()

    kubectl("delete", "node", "usurper")
    assert pod_range("node1") != former
    assert str(former[1]) not in sudo("node1", "ip", "address", "show", "cni0")
    assert eventually(ask_service)
    assert ipaddress.ip_address(running_pod("client")["status"]["podIP"]) in pod_range("node1")
    assert "the pods default/bare have addresses of the former range of node1" in run.words
    assert "node1: the pods default/bare have addresses of the node's former range" in problems()
    kubectl("delete", "pod", "bare")
    assert bootstrap().changed == {}


def test_a_ready_condition_from_before_the_kubelets_lost_their_rights_is_not_believed():
    allowed = {"apiserver_authorization_mode": ["RBAC"], "kube_allow_changes": ["apiserver_authorization_mode"]}
    killed("boatyard.kube.bootstrap", "Run containerd and the kubelet", **allowed)

    assert "put Node in apiserver_authorization_mode" in problems()

    bootstrap()
    assert "No problems." in play(STATUS, status_strict=True).output
