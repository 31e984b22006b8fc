"""The routed network behind a router, with /32 addresses and on a filtering bridge; a switch; faults; policies."""

import json

import pytest

from tests import lab

from .cluster import ask_service, containers, eventually, get, install, kubectl, running_pod, start_workload, sudo
from .faults import dropping
from .playbooks import bootstrap, play
from .test_networks import DUAL_STACK, IPV6, NODES, assert_traffic, configure

pytestmark = pytest.mark.extended

STATUS = "boatyard.kube.status"


def chosen():
    return get("configmap", "-n", "kube-system", "boatyard-network")["data"]["encapsulation"]


def link_to_the_server():
    return sudo("cp1", "ip", "route", "get", running_pod("web")["status"]["podIP"]).split(" dev ")[1].split()[0]


def problems():
    run = play(STATUS, check=False, status_strict=True)
    assert not run.ok
    return run.words


@pytest.mark.parametrize(
    ("topology", "variables", "families"),
    [("router", {}, [4]), ("point-to-point", IPV6, [6]), ("filtered", DUAL_STACK, [4, 6])],
    ids=["router", "point-to-point", "filtered"],
)
def test_a_new_cluster_takes_vxlan_by_itself(topology, variables, families):
    lab.fresh(*NODES, topology=topology)
    install("node1", "ufw")
    sudo("node1", "ufw", "allow", "22/tcp")
    sudo("node1", "ufw", "--force", "enable")
    configure(variables)
    bootstrap()
    start_workload("cp1", "node1")
    kubectl("patch", "service", "web", "-p", '{"spec": {"ipFamilyPolicy": "PreferDualStack"}}')

    assert (chosen(), link_to_the_server()) == ("vxlan", f"boatyard{families[0]}")
    for family in families:
        assert_traffic(family)
    assert bootstrap().changed == {}
    assert "No problems." in play(STATUS, status_strict=True).output


def test_a_switch_to_direct_routes_on_the_filtering_bridge_is_undone():
    run = bootstrap(check=False, network_encapsulation="none")
    assert not run.ok
    assert "pod traffic does not pass between cp1 and node1" in run.words
    assert chosen() == "vxlan"
    assert eventually(ask_service)


def test_the_tunnel_is_back_after_a_reboot_and_gone_after_a_reset():
    lab.reboot("node1")
    assert eventually(ask_service)
    play("boatyard.kube.reset", reset_confirm=True)
    assert "boatyard" not in sudo("node1", "ip", "link")


def test_a_direct_cluster_is_switched_while_it_runs():
    lab.fresh(*NODES)
    configure({})
    bootstrap()
    start_workload("cp1", "node1")
    assert (chosen(), link_to_the_server()) == ("none", "eth0")
    before = {host: containers(host) for host in NODES}
    asked = play(STATUS, network_encapsulation="vxlan").words
    assert "its encapsulation is none, and the inventory has vxlan" in asked
    assert (sum(bootstrap("--check", network_encapsulation="vxlan").changed.values()), chosen()) == (1, "none")

    run = bootstrap(network_encapsulation="vxlan")

    assert "running pods keep their former MTU" in run.words
    assert (chosen(), link_to_the_server()) == ("vxlan", "boatyard4")
    assert ask_service()
    assert {host: containers(host) for host in NODES} == before
    assert (bootstrap().changed, chosen()) == ({}, "vxlan")


def test_lost_full_size_packets_are_named_by_status():
    with dropping("node1", "udp dport 4789 meta length > 1400"):
        assert "packets of 1450 bytes do not pass between cp1 and node1" in problems()


def test_a_closed_port_fails_the_run_and_names_the_pair():
    with dropping("node1", "udp dport 4789"):
        run = bootstrap(check=False)
    assert not run.ok
    assert "pod traffic does not pass between cp1 and node1" in run.words


def test_a_policy_that_has_no_effect_is_a_warning():
    policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "deny-all"}}
    kubectl("create", "-f", "-", input=json.dumps({**policy, "spec": {"podSelector": {}}}))
    assert eventually(ask_service)
    for run in (bootstrap(), play(STATUS, status_strict=True)):
        assert "these restrict nothing: default/deny-all" in run.words
        assert run.changed == {}
