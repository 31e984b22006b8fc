"""What is checked of a node, and when. The scenario `node_faults` has the faults themselves."""

import base64
import json
import socket
import threading
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._agents import netfilter_restorer, route_controller
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import node_check_steps
from ansible_collections.boatyard.kube.plugins.module_utils._components import kubelet
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.definition import (
    restarted_if_node_is_gone,
)
from ansible_collections.boatyard.kube.plugins.module_utils._host import network_probes
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import check_pod, readiness, stranded_pods

NOON, NOON_SECONDS = "2026-01-01T12:00:00Z", 1767268800


@pytest.mark.parametrize(
    ("variables", "service", "dns"),
    [
        ({}, "10.96.0.1", "10.96.0.10"),
        ({"addons_coredns_enabled": False}, "10.96.0.1", ""),
        ({"addons_coredns_replicas": 0}, "10.96.0.1", ""),
        ({"addons_timeout": 0}, "10.96.0.1", ""),
        ({"proxy_enabled": False}, "", ""),
        ({"proxy_enabled": False, "kube_network": "none"}, "10.96.0.1", "10.96.0.10"),
        ({"network_checks": False}, "", ""),
    ],
)
def test_only_what_the_inventory_asks_for_must_answer(inventory, variables, service, dns):
    check = node_check_steps.from_node(inventory.add("cp", variables))
    assert (check.service, check.dns) == (service, dns)


@pytest.mark.parametrize(
    ("lists_nodes", "registered", "components", "restarts"),
    [
        (True, {}, ["kubelet"], True),
        (True, {"other": "192.0.2.9"}, ["kubelet"], True),
        (True, {"cp": "192.0.2.1"}, ["kubelet"], False),
        (False, {}, ["kubelet"], False),
        (True, {}, [], False),
    ],
)
def test_a_kubelet_restarts_only_if_its_node_is_known_to_be_gone(
    inventory, lists_nodes, registered, components, restarts
):
    found = {"lists_nodes": lists_nodes, "registered": registered}
    context = inventory.add("cp", found_on_host=found, components=components)
    assert bool(restarted_if_node_is_gone(context, kubelet.component(context)).restart_reason) == restarts


def test_a_change_in_this_run_counts_before_that_of_the_host_state(inventory):
    context = inventory.add("cp", changed_at={"containerd": 1, "kube-apiserver": 2, "kube-proxy": 9})
    context = replace(context, play_hosts=lambda: ["cp"])
    before = node_check_steps.readiness(context)
    after = node_check_steps.readiness(
        replace(context, changed_in_this_run=lambda _: {"kubelet": 3, "kube-apiserver": 4})
    )
    assert [(plan.nodes[0].changed_at, plan.api_changed_at) for plan in (before, after)] == [("1.000", 2), ("3.000", 4)]


class Api:
    """A Ready node, on which a pod has started since its last change."""

    def __init__(self, renews, writer):
        self.renews, self.writer, self.version = renews, writer, 1

    def get(self, path):
        if "/leases/" in path:
            self.version += self.renews
            written = [{"manager": "kubelet", "time": NOON}]
            return {"metadata": {"resourceVersion": str(self.version), "managedFields": written}}
        written = [{"manager": self.writer, "time": "2099-01-01T00:00:00Z"}]
        metadata = {"name": "n", "annotations": {readiness.ANNOTATION: "1"}, "managedFields": written}
        return {"metadata": metadata, "spec": {}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}


@pytest.mark.parametrize(
    ("renews", "seconds", "node_written_by", "believed"),
    [
        (False, -1, "kube-controller-manager", True),
        (False, 1, "kube-controller-manager", False),
        (True, 1, "kube-controller-manager", True),
        (False, 1, "kubelet", True),
    ],
)
def test_ready_is_believed_only_of_a_kubelet_that_reported_after_the_change(
    monkeypatch, renews, seconds, node_written_by, believed
):
    monkeypatch.setattr(readiness, "connect", lambda *_: Api(renews, node_written_by))
    wanted = readiness.Readiness(None, [readiness.ExpectedNode("n", "1", "")], 0.1, NOON_SECONDS + seconds, False)
    if believed:
        readiness.converge(wanted, Changes(check_mode=False), pytest.fail)
    else:
        with pytest.raises(Failure, match="n has not reported since the API server changed"):
            readiness.converge(wanted, Changes(check_mode=False), pytest.fail)


@pytest.mark.parametrize(
    ("address", "created", "spec", "stranded"),
    [
        ("10.244.1.5", "2025-01-01T00:00:00Z", {}, True),
        ("10.244.2.5", "2025-01-01T00:00:00Z", {}, False),
        ("10.244.1.5", "2026-02-01T00:00:00Z", {}, False),
        ("192.0.2.1", "2025-01-01T00:00:00Z", {"hostNetwork": True}, False),
    ],
)
def test_only_a_pod_from_before_its_node_can_be_stranded(address, created, spec, stranded):
    node = {"metadata": {"creationTimestamp": NOON}, "spec": {"podCIDRs": ["10.244.2.0/24", "fd00:2::/64"]}}
    pod = {"metadata": {"creationTimestamp": created}, "spec": spec, "status": {"phase": "Running", "podIP": address}}
    assert stranded_pods.is_stranded(pod, node) == stranded


@pytest.mark.parametrize(
    ("reason", "started"), [("ImagePullBackOff", True), ("ContainerCreating", False), ("RunContainerError", False)]
)
def test_a_check_pod_need_not_find_its_image(reason, started):
    status = {"podIP": "10.244.0.2", "containerStatuses": [{"state": {"waiting": {"reason": reason}}}]}
    assert check_pod.has_started({"status": status}) == started


def test_the_bridge_keeps_only_addresses_of_the_nodes_ranges():
    held = [
        ("10.244.1.1", 24, "global"),
        ("10.244.2.1", 24, "global"),
        ("fd00:1::1", 64, "global"),
        ("fe80::1", 64, "link"),
    ]
    addresses = [dict(zip(("local", "prefixlen", "scope"), entry)) for entry in held]
    links = [{}, {"ifname": "cni0", "addr_info": addresses}, {"ifname": "docker0", "addr_info": addresses}]
    assert route_controller.former_addresses(links, ["10.244.2.0/24", "fd00:2::/64"]) == [
        "10.244.1.1/24",
        "fd00:1::1/64",
    ]
    own = ["10.244.1.0/24", "fd00:1::/64"]
    lost = ["route replace 10.244.1.0/24 dev cni0 proto kernel src 10.244.1.1"]
    assert [route_controller.bridge_route_commands(links, own, routed) for routed in ([], own)] == [lost, []]


def test_host_ports_are_restored_only_for_a_pod_that_still_runs(tmp_path):
    ports = [{"HostPort": 80, "ContainerPort": 8080, "Protocol": "tcp"}]
    cached = {
        "config": base64.b64encode(route_controller.cni_config(["10.244.1.0/24"], 1500).encode()).decode(),
        "result": {"interfaces": [{"name": "cni0"}, {"name": "eth0", "sandbox": str(tmp_path / "namespace")}]},
        "capabilityArgs": {"portMappings": ports},
        "containerId": "abc",
        "ifName": "eth0",
    }
    assert list(netfilter_restorer.port_mappings(cached)) == []
    (tmp_path / "namespace").touch()
    (mapping,) = netfilter_restorer.port_mappings(json.loads(json.dumps(cached)))
    assert (mapping.config["name"], mapping.config["runtimeConfig"]) == ("boatyard", {"portMappings": ports})
    assert list(netfilter_restorer.port_mappings({**cached, "capabilityArgs": {}})) == []


def test_a_repair_follows_a_flush_but_no_boot_and_is_tried_until_it_works(tmp_path):
    flag, results = str(tmp_path / "canary"), [False, True]
    canary = netfilter_restorer.Canary("x", ["test", "-e", flag], [["touch", flag]], lambda: results.pop(0))
    assert (canary.keep(was_made=False), canary.keep(was_made=True), results) == (True, True, [False, True])
    (tmp_path / "canary").unlink()
    assert ([canary.keep(was_made=True) for _ in range(3)], results) == ([True] * 3, [])


@pytest.mark.parametrize(
    ("records", "expected", "fault"),
    [
        (b"\0\4\x0a\x60\0\1", "10.96.0.1", ""),
        (b"\0\4\x0a\x60\0\2", "10.96.0.1", "its answer for kubernetes.default is not 10.96.0.1"),
        (b"", "10.96.0.1", "its answer for kubernetes.default is not 10.96.0.1"),
        (b"", "", ""),
    ],
)
def test_dns_must_give_the_services_address(records, expected, fault):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))

        def answer():
            query, client = server.recvfrom(512)
            server.sendto(query + records, client)

        threading.Thread(target=answer).start()
        assert network_probes.dns_fault("127.0.0.1", "kubernetes.default", expected, server.getsockname()[1]) == fault
