"""The plans and decisions of the routed network. tests/integration/network has them on a real kernel."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._agents import route_controller, vxlan
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import network_steps, plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import network
from ansible_collections.boatyard.kube.plugins.module_utils._host import stale_state
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from ansible_collections.boatyard.kube.plugins.module_utils._host.state import State
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import (
    encapsulation,
    encapsulation_record,
    network_warnings,
    peers,
    pod_traffic,
)
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.encapsulation_record import Record
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.peers import Peer, Report
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status import inspect_host
from hypothesis import given
from hypothesis import strategies as st

SAMPLES = json.loads(Path(__file__).with_name("network-format-1.json").read_text())
RELEASED = Path(__file__).parents[1] / "promises/releases/f3feec9/stored/node1/var/lib/boatyard/components"
ELSEWHERE = [Address("198.51.100.9", 24, "eth0")]


def test_format_1_opens():
    assert encapsulation_record.parse(SAMPLES["config_map"]) == Record("vxlan", final=False)
    assert Record("vxlan", final=False).config_map == SAMPLES["config_map"]
    assert peers.peer_of(SAMPLES["node"]) == Peer({}, False, "vxlan", 1450)


@pytest.mark.parametrize(
    ("data", "cause"),
    [({"format": "2", "encapsulation": "geneve"}, "from a newer release"), ({"encapsulation": "yes"}, "is damaged")],
)
def test_a_record_that_cannot_be_read_is_named(data, cause):
    with pytest.raises(Failure, match=f"kube-system/boatyard-network .*{cause}"):
        encapsulation_record.parse({"data": data})


@pytest.mark.parametrize(
    "said",
    ["", "[]", "7", "{}", '{"encapsulation": "vxlan", "mtu": "1\\nroute flush"}', '{"encapsulation": [], "mtu": 9}'],
)
def test_a_damaged_annotation_counts_as_none(said):
    assert peers.peer_of({"metadata": {"annotations": {peers.ANNOTATION: said}}}) == Peer({})


@pytest.mark.parametrize(
    ("variables", "second", "record"),
    [
        ({}, {}, Record("none", final=False)),
        ({}, None, Record("vxlan", final=False)),
        ({}, {"addresses": ELSEWHERE}, Record("vxlan")),
        ({}, {"addresses": [Address("192.0.2.9", 32, "eth0")]}, Record("vxlan")),
        ({"network_encapsulation": "VXLAN"}, {}, Record("vxlan")),
        ({"network_encapsulation": "none"}, None, Record("none")),
    ],
)
def test_the_first_encapsulation(inventory, variables, second, record):
    inventory.variables |= variables
    context = inventory.add("cp")
    if second is not None:
        inventory.add("node", **second)
    assert inventory.check() == "cp"
    planned = network_steps.encapsulation(replace(context, play_hosts=lambda: list(inventory.host_states)), False)
    assert encapsulation.first_record(planned) == record


@pytest.mark.parametrize(
    ("wanted", "kept", "refused"),
    [
        ("auto", "none", True),
        ("none", "", True),
        ("none", "vxlan", True),
        ("auto", "vxlan", False),
        ("vxlan", "none", False),
    ],
)
def test_a_node_on_another_link_is_refused_only_where_routes_are_direct(inventory, wanted, kept, refused):
    inventory.variables["network_encapsulation"] = wanted
    inventory.add("cp", found_on_host={"encapsulation": kept})
    inventory.add("node", addresses=ELSEWHERE)
    if refused:
        with pytest.raises(
            InvalidInput, match=r"needs all nodes on one link.* Set network_encapsulation: vxlan"
        ) as error:
            inventory.check()
        assert "kube_network: cilium" in str(error.value)
    else:
        assert inventory.check() == "cp"


def test_hosts_must_agree_on_the_encapsulation(inventory):
    inventory.add("cp")
    inventory.add("node", {"network_encapsulation": "vxlan"})
    with pytest.raises(InvalidInput, match="network_encapsulation: must be the same on all hosts"):
        inventory.check()


def test_an_encapsulation_that_would_be_ignored_is_refused(inventory):
    inventory.add("cp", {"kube_network": "none", "network_encapsulation": "vxlan"})
    assert "network_encapsulation: it is not used while" in inventory.host_states["cp"].problems[0]


def test_a_switch_changes_nothing_on_the_hosts(inventory):
    direct, tunnelled = (
        inventory.add("node", {"network_encapsulation": value, "kube_api_endpoint": "api.test"}, addresses=ELSEWHERE)
        for value in ("none", "vxlan")
    )
    assert network.component(direct) == network.component(tunnelled)
    assert plan.setup(direct) == plan.setup(tunnelled)
    assert "4789/udp" in plan.setup(direct).openings.ports


def test_the_first_releases_routes_and_bridge_are_not_discarded(inventory):
    released = codec.loads(State, (RELEASED / "boatyard-routes.json").read_text()).stale_states
    planned = stale_state.resolved(network.component(inventory.add("cp")).stale_states)
    assert [item in planned for item in released] == [True, True]


@pytest.mark.parametrize(
    ("variables", "warns"),
    [
        ({}, True),
        ({"kube_network": "flannel"}, True),
        ({"kube_network": "none"}, False),
        ({"kube_network": "cilium"}, False),
        ({"kube_network": "cni", "network_cni_config": {"cniVersion": "1.0.0", "name": "a", "type": "ptp"}}, True),
        ({"kube_network": "cni", "network_cni_config": {"cniVersion": "1.0.0", "name": "a", "type": "calico"}}, False),
    ],
)
def test_policies_are_looked_for_only_on_a_network_that_is_known_to_ignore_them(inventory, variables, warns):
    assert bool(network_steps.warnings(inventory.add("cp", variables))) == warns


def test_a_control_plane_asks_every_node_and_checks_can_be_turned_off(inventory):
    first = network_steps.traffic(inventory.add("cp"))
    second = network_steps.traffic(inventory.add("node", {"network_checks": False}))
    assert [(check.pings, check.everyone) for check in (first, second)] == [(True, True), (False, False)]
    assert network_steps.traffic(inventory.add("cp", {"kube_network": "none"})) is None


@given(st.dictionaries(st.text("abc", min_size=1, max_size=4), st.tuples(st.booleans(), st.sampled_from(["", "none"]))))
def test_each_node_asks_at_most_two_and_together_they_span_the_cluster(states):
    known = {name: Peer({}, ready, said) for name, (ready, said) in states.items()}
    askable = {name for name, peer in known.items() if peer.ready and peer.encapsulation}
    asked = {name: pod_traffic.targets(Report(name, known, {}), everyone=False) for name in askable}
    reached = set(sorted(askable)[:1])
    for _ in askable:
        reached |= {other for name in reached for other in asked[name]}
    assert reached == askable
    assert all(len(others) <= 2 and name not in others for name, others in asked.items())


@pytest.mark.parametrize(
    ("link", "tunnels", "mtu"), [(9001, [], 9001), (1460, [4], 1410), (1500, [4, 6], 1430), (1300, [6], 1280)]
)
def test_the_mtu_leaves_room_for_the_tunnel(link, tunnels, mtu):
    assert route_controller.fitting_mtu(link, tunnels) == mtu


@given(st.sets(st.ip_addresses(v=6).map(str), max_size=5), st.sets(st.ip_addresses(v=6).map(str), max_size=5))
def test_only_the_entries_of_nodes_that_came_or_went_are_touched(before, after):
    found = [{"mac": vxlan.mac_of(address), "dst": address} for address in before]
    touched = {tuple(command.split()[1::5]) for command in vxlan.forwarding_commands("link", after, found)}
    assert touched == {("del", gone) for gone in before - after} | {("replace", new) for new in after - before}


def test_a_kernel_without_vxlan_is_named():
    command = vxlan.link_commands(None, "10.244.0.0/24", "192.0.2.1", 1450)[0]
    (fault,) = pod_traffic.setup_faults(Report("a", {}, {"a": f"`ip {command}` fails: Error: Unknown device type"}))
    assert "lacks the module vxlan" in fault


@pytest.mark.parametrize(
    ("ipv4", "ipv6", "ready", "fails", "warns"),
    [
        ("192.0.2.1", "2001:db8::1", True, False, False),
        ("192.0.2.1", "", True, False, True),
        ("", "", True, True, True),
        ("", "", False, False, False),
    ],
)
def test_a_pod_range_that_no_route_can_lead_to_is_named(ipv4, ipv6, ready, fails, warns):
    known = {"a": Peer({"10.244.0.0/24": ipv4, "fd00:244::/64": ipv6}, ready, "none", 1500)}
    faults, warnings = pod_traffic.setup_faults(Report("a", known, {})), network_warnings.about_nodes(known, "none")
    assert ["no route leads to the pods of a" in fault for fault in faults] == [True] * fails
    assert ["fd00:244::/64 (a)" in warning for warning in warnings] == [True] * warns


def test_check_mode_warns_of_a_fault(tmp_path):
    known, warned = {name: Peer({}, True, "none", 1500) for name in ("a", "b")}, []
    (tmp_path / "report").write_text(codec.dumps(Report("a", known, {"b": "the kernel's error"})))
    check = pod_traffic.TrafficCheck(network.NAME, str(tmp_path / "report"), True, True, "auto")
    result = pod_traffic.run(ModuleCall({"spec": codec.dumps(check)}, check_mode=True, diff=False, warn=warned.append))
    assert not result["changed"]
    assert ["a has no route to the pods of b" in warning for warning in warned] == [True]


def test_status_has_a_route_that_is_not_set_as_a_problem(tmp_path):
    known = {name: Peer({}, True, "none", 1500) for name in ("a", "b")}
    (tmp_path / "report").write_text(codec.dumps(Report("a", known, {"b": "the kernel's error"})))
    check = pod_traffic.TrafficCheck(network.NAME, str(tmp_path / "report"), True, True, "auto")
    (problem,) = inspect_host.inspect(inspect_host.Request(traffic=check)).node_problems
    assert problem.startswith("a has no route to the pods of b (the kernel's error)")
