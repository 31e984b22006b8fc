"""The routed network on the real kernel: its choice of encapsulation, its traffic, and the checks of both."""

import json
import socket
import struct
import threading
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._agents import vxlan
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, timeouts
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._components import network
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from ansible_collections.boatyard.kube.plugins.module_utils._k8s import apply
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import (
    encapsulation,
    encapsulation_record,
    network_warnings,
    peers,
    pod_traffic,
)
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.encapsulation_record import Record

from tests import lab
from tests.integration.network.namespaces import carries, connection, eventually, source_seen

BOTH = (4, 6)
RELEASED = Path(__file__).parents[2] / "unit/promises/releases/f3feec9/stored/configmaps/boatyard-programs.json"


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(encapsulation, "TRIAL_SECONDS", 1)


def released_controller():
    stored = json.loads(RELEASED.read_text())
    return next(text for text in stored.get("data", stored).values() if "PROTOCOL = " in text)


def dropping(namespace, hook, rule):
    chain = f"chain fault {{\ntype filter hook {hook} priority -20;\n{rule} drop\n}}"
    namespace.run("nft -f -", input=f"table inet fault {{\n{chain}\n}}\n")


@pytest.mark.parametrize("families", [(4,), (6,), BOTH], ids=str)
@pytest.mark.parametrize("topology", ["flat", "router", "point-to-point", "filtered"])
def test_a_new_cluster_chooses_what_works_and_its_pods_reach_each_other(cluster_on, topology, families):
    cluster = cluster_on(topology, families)
    first, second = cluster.build("cp1", "node1")
    client, server = first.pod(), second.pod()

    assert cluster.record == Record("none" if topology == "flat" else "vxlan")
    assert client.mtu == server.mtu == (1500 if topology == "flat" else 1430 if 6 in families else 1450)
    for family in families:
        assert source_seen(client, server, server.addresses[family]) == client.addresses[family]
        # An API server calls webhooks so, and a pod the API server.
        assert source_seen(first, server, server.addresses[family])
        assert source_seen(server, first, first.addresses[family]) == second.addresses[family]
    assert first.faults() == second.faults() == []
    assert cluster.converge(controllers_run=False) == cluster.converge() == []


def test_what_a_node_masquerades_into_the_tunnel_is_answered(cluster_on):
    """kube-proxy does this for a NodePort whose pod is on another node."""
    cluster = cluster_on("filtered", BOTH)
    first, second = cluster.build("cp1", "node1", wanted="vxlan")
    pod = second.pod()
    for family, ip in ((4, "ip"), (6, "ip6")):
        chains = (
            f"chain in {{ type nat hook prerouting priority -100; tcp dport 30080 dnat to {pod.addresses[family]}; }}\n"
            "chain out { type nat hook postrouting priority 99; tcp dport 30080 masquerade; }\n"
        )
        first.run("nft -f -", input=f"table {ip} proxy {{\n{chains}}}\n")
        with pod.socket(pod.addresses[family]) as listener, cluster.switch.socket(pod.addresses[family]) as client:
            listener.bind((pod.addresses[family], 30080))
            listener.listen()
            client.connect((first.addresses[family], 30080))
            far, (source, *_) = listener.accept()
            far.close()
        assert source == peers.gateway_of(first.ranges[family])


@pytest.mark.parametrize("topology", ["flat", "filtered"])
def test_pods_that_are_not_masqueraded_reach_other_nodes_beside_the_tunnel(cluster_on, topology):
    """The API server is at such an address."""
    cluster = cluster_on(topology, BOTH)
    (first,) = cluster.build("cp1", wanted="vxlan")
    (second,) = cluster.add("node1", masquerade=False)
    client, server = second.pod(), first.pod()
    for family in BOTH:
        assert source_seen(client, first, first.addresses[family]) == second.addresses[family]
        assert source_seen(client, server, server.addresses[family]) == client.addresses[family]


def test_a_node_from_userdata_follows_the_choice_and_leaves_nothing_behind(cluster_on):
    cluster = cluster_on("filtered", BOTH)
    first, _ = cluster.build("cp1", "node1")
    (joined,) = cluster.add("node2", from_inventory=False)
    client, server = first.pod(), joined.pod()
    for family in BOTH:
        assert source_seen(client, server, server.addresses[family]) == client.addresses[family]

    def kept():
        shown = ("ip -4 route", "ip -6 route", "ip neigh show nud permanent", "bridge fdb", "nft list ruleset")
        text = "".join(map(first.run, shown))
        signs = (*joined.ranges.values(), *map(vxlan.mac_of, joined.addresses.values()), joined.addresses[4])
        return {sign for sign in signs if sign in text}

    assert len(kept()) == 5
    cluster.client.delete("/api/v1/nodes/node2")
    eventually(lambda: not kept())


@pytest.mark.parametrize(("from_inventory", "record"), [(True, Record("none")), (False, Record("vxlan", final=False))])
def test_a_single_node_has_vxlan_until_a_second_one_of_the_inventory_comes(cluster_on, from_inventory, record):
    cluster = cluster_on("flat")
    cluster.build("cp1")
    assert (cluster.record, cluster.converge()) == (Record("vxlan", final=False), [])
    cluster.add("node1", from_inventory=from_inventory)

    assert bool(cluster.converge(check_mode=True)) == bool(cluster.converge()) == from_inventory

    assert (cluster.record, cluster.converge()) == (record, [])


def test_vxlan_stays_when_the_nodes_from_userdata_are_gone(cluster_on):
    cluster = cluster_on("flat")
    cluster.build("cp1")
    (joined,) = cluster.add("node2", from_inventory=False)
    cluster.add("node1")
    cluster.converge()
    joined.stop()
    cluster.client.delete("/api/v1/nodes/node2")
    assert (cluster.converge(), cluster.record) == ([], Record("vxlan"))


def test_direct_routes_are_not_chosen_untried(cluster_on):
    cluster = cluster_on("filtered")
    cluster.build("cp1")
    cluster.add("node1", "node2")
    cluster.client.delete("/api/v1/nodes/cp1")
    cluster.await_agreement()
    assert "no pod address to try" in cluster.converge()[0]
    assert cluster.record == Record("vxlan")


def test_a_round_that_is_cut_short_is_a_fault(cluster_on):
    cluster = cluster_on("flat")
    first, _ = cluster.build("cp1", "node1")
    first.run("ip link set eth0 down")
    first.run("ip link set eth0 name renamed up")
    cluster.client.delete("/api/v1/nodes/node1")
    (fault,) = eventually(lambda: first.faults(pings=False))
    assert fault.startswith("the pod network of cp1 cannot be set up: ip link show dev eth0: ")


def test_a_cluster_of_the_first_release_stays_direct_and_switches_under_an_open_connection(cluster_on):
    cluster = cluster_on("flat", BOTH)
    apply.converge(apply.Manifests(cluster.access("admin"), network.rights()[:2]), Changes(check_mode=False))
    first, second, old = cluster.add("cp1", "node1", "node2", script=released_controller())
    client, server, left_behind = first.pod(), second.pod(), old.pod()
    cluster.converge(controllers_run=False)
    apply.converge(apply.Manifests(cluster.access("admin"), network.rights()), Changes(check_mode=False))
    for node in (first, second):
        node.stop()
        node.start()
        node.await_synced()
    assert (cluster.converge(), cluster.record) == ([], Record("none"))
    assert cluster.converge("vxlan", check_mode=True) == ["update ConfigMap kube-system/boatyard-network"]
    assert cluster.record == Record("none")

    with (
        connection(client, server, server.addresses[4]) as over_ipv4,
        connection(client, server, server.addresses[6]) as over_ipv6,
    ):
        for wanted, link in (("vxlan", "boatyard"), ("none", "eth0")):
            cluster.converge(wanted)
            cluster.await_agreement()
            for family, (near, far) in ((4, over_ipv4), (6, over_ipv6)):
                assert f"dev {link}" in first.run(f"ip route get {server.addresses[family]}")
                assert carries(near, far)
                assert carries(far, near)
                assert source_seen(left_behind, client, client.addresses[family]) == left_behind.addresses[family]
            assert (first.faults(), cluster.converge(), cluster.record) == ([], [], Record(wanted))
            warned = network_warnings.find(cluster.client, "routed")
            assert ["older release runs on node2." in warning for warning in warned] == [True] * (wanted == "vxlan")
    assert "boatyard" not in first.run("ip link")
    assert str(vxlan.PORT) not in first.run("nft list ruleset")
    assert "former MTU" in cluster.warnings[0]


@pytest.mark.parametrize(
    ("topology", "before", "after", "cause"),
    [
        ("filtered", "vxlan", "none", "pod traffic does not pass between cp1 and node1"),
        ("router", "vxlan", "none", "cp1 has no route to the pods of node1"),
        ("flat", "none", "vxlan", "let UDP port 4789 pass"),
    ],
)
def test_a_switch_that_cuts_a_node_off_is_undone(cluster_on, topology, before, after, cause):
    cluster = cluster_on(topology)
    first, second = cluster.build("cp1", "node1", wanted=before)
    if after == "vxlan":
        dropping(second, "input", "udp dport 4789")

    with pytest.raises(Failure, match=f"{cause}.* The cluster is back at {before}"):
        cluster.converge(after)

    cluster.await_agreement()
    assert (cluster.record, first.faults()) == (Record(before), [])


def test_a_switch_that_cannot_be_undone_keeps_its_cause(cluster_on, monkeypatch):
    cluster = cluster_on("filtered")
    _, second = cluster.build("cp1", "node1", wanted="vxlan")
    asking = encapsulation._unreached

    def unreached(plan):
        if found := asking(plan):
            second.stop()
            monkeypatch.setattr(encapsulation, "FOLLOW_SECONDS", 1)
        return found

    monkeypatch.setattr(encapsulation, "_unreached", unreached)
    with pytest.raises(
        Failure, match=r"does not pass between cp1 and node1.* back to vxlan failed too: .*node1 did not"
    ):
        cluster.converge("none")
    assert cluster.record == Record("vxlan")


def test_the_choice_outlives_its_record_and_a_reboot(cluster_on):
    cluster = cluster_on("point-to-point", BOTH)
    first, second = cluster.build("cp1", "node1")
    cluster.client.delete(encapsulation_record.PATH)
    second.stop()
    for link in ("boatyard4", "boatyard6", "cni0"):
        second.run(f"ip link delete {link}")
    second.start()
    second.await_synced()

    assert first.faults() == []
    assert cluster.converge(controllers_run=False) == ["create ConfigMap kube-system/boatyard-network"]
    assert cluster.record == Record("vxlan")


def test_a_round_mends_links_and_then_changes_nothing(cluster_on):
    cluster = cluster_on("router", BOTH)
    first, second = cluster.build("cp1", "node1", wanted="vxlan")

    def commands_of_a_round():
        second.stop()
        before = second.log
        second.start()
        second.await_synced()
        return second.log.removeprefix(before)

    for link in vxlan.LINKS.values():
        second.run(f"ip link set {link} down")
    assert "link set boatyard4 mtu 1430 up" in commands_of_a_round()
    assert first.faults() == []
    assert commands_of_a_round() == ""


@pytest.mark.parametrize("family", BOTH)
def test_tunnel_packets_are_taken_only_from_nodes(cluster_on, family):
    """One datagram is wrapped as the tunnel would, and is sent by a machine that is no node, by pods and by a node."""
    cluster = cluster_on("flat", BOTH)
    first, second = cluster.build("cp1", "node1", wanted="vxlan")
    inner = [socket.inet_aton(peers.gateway_of(node.ranges[4])) for node in (first, second)]
    # The datagram is IPv4 in both tunnels, and its route back is through only one of them.
    second.run("sysctl -w net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.boatyard6.rp_filter=0")
    second.run("ip address add 169.254.0.1/32 dev boatyard6")

    def send(sender, text):
        header = struct.pack("!BBHIBBH4s4s", 0x45, 0, 28 + len(text), 0, 64, socket.IPPROTO_UDP, 0, *inner)
        checksum = struct.pack("!H", 0xFFFF - sum(struct.unpack("!10H", header)) % 0xFFFF)
        datagram = header[:10] + checksum + header[12:] + struct.pack("!4H", 9, 9999, 8 + len(text), 0) + text
        macs = "".join(vxlan.mac_of(node.addresses[family]) for node in (second, first)).replace(":", "")
        with sender.socket(second.addresses[family], socket.SOCK_DGRAM) as out:
            packet = struct.pack("!II", 0x08 << 24, vxlan.VNI << 8) + bytes.fromhex(f"{macs}0800") + datagram
            out.sendto(packet, (second.addresses[family], vxlan.PORT))

    senders = {b"stranger": cluster.switch, b"pod": first.pod(), b"its own pod": second.pod(), b"node": first}
    with second.socket("0.0.0.0", socket.SOCK_DGRAM) as listener:
        listener.bind(("0.0.0.0", 9999))
        for text, sender in senders.items():
            assert sender is second or source_seen(sender, second, second.addresses[family])
            send(sender, text)
        assert listener.recv(99) == b"node"
        second.stop()
        second.run("nft flush chain inet boatyard input")
        send(cluster.switch, b"unguarded")
        assert listener.recv(99) == b"unguarded"


@pytest.mark.parametrize("family", BOTH)
@pytest.mark.parametrize("wanted", ["none", "vxlan"])
def test_each_loss_is_named_with_its_pair(cluster_on, monkeypatch, wanted, family):
    monkeypatch.setattr(pod_traffic, "SECONDS", 0.45)
    cluster = cluster_on("flat", (family,))
    first, second, third = cluster.build("cp1", "node1", "node2", wanted=wanted)

    cluster.switch.run("ip link set node2 mtu 1400")
    (fault,) = first.faults()
    size = 1500 - (vxlan.OVERHEAD[family] if wanted == "vxlan" else 0)
    assert fault.startswith(f"packets of {size} bytes do not pass between cp1 and node2 (")
    assert first.faults(pings=False) == []
    cluster.switch.run("ip link set node2 mtu 1500")

    pod = third.pod()
    dropping(third, "forward", "")
    (fault,) = third.faults()
    assert f"between node2 and cp1, node1 (a ping from {pod.addresses[family]} to" in fault
    assert "stops its pods" in fault
    third.run("nft delete table inet fault")

    dropping(second, "input", f"{'ip' if family == 4 else 'ip6'} saddr {third.ranges[family]}")
    assert first.faults() == []
    (fault,) = third.faults()
    assert fault.startswith("pod traffic does not pass between node2 and node1 (")


def test_the_timeout_factor_gives_a_node_longer_to_answer(cluster_on, monkeypatch):
    monkeypatch.setattr(pod_traffic, "SECONDS", 0.15)
    first, second = cluster_on("flat").build("cp1", "node1")
    dropping(second, "input", "ip protocol icmp")
    assert len(first.faults()) == 1
    monkeypatch.setenv(timeouts.ENVIRONMENT, "40")
    recovery = threading.Timer(1, second.run, ["nft delete table inet fault"])
    recovery.start()
    faults = first.faults()
    recovery.join()
    assert faults == []


def test_a_pod_with_a_firewall_of_its_own_is_no_fault(cluster_on):
    first, _ = cluster_on("flat").build("cp1", "node1")
    dropping(first.pod(), "output", "")
    assert first.faults() == []


def test_a_route_that_cannot_be_set_fails_the_run_while_its_node_is_ready(cluster_on, monkeypatch):
    monkeypatch.setattr(pod_traffic, "WAIT_SECONDS", 0)
    cluster = cluster_on("router")
    first, _ = cluster.build("cp1", "node1", wanted="none")
    check = pod_traffic.TrafficCheck("unit", first.report, False, True, "vxlan")
    call = ModuleCall({"spec": codec.dumps(check)}, check_mode=False, diff=False, warn=pytest.fail)

    route = rf"`ip route replace 10.244.2.0/24 via {lab.host('node1').address} proto 177` fails: .*invalid gateway"
    with pytest.raises(Failure, match=rf"cp1 has no route to the pods of node1 \({route}\); .* to vxlan"):
        pod_traffic.run(call)
    assert pod_traffic.drift(check) == ["its encapsulation is none, and the inventory has vxlan"]

    gone = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
    cluster.client.patch("/api/v1/nodes/node1/status", "merge-patch+json", gone)
    cluster.await_agreement()
    assert not pod_traffic.run(call)["changed"]


def test_an_older_node_that_no_direct_route_reaches_is_named(cluster_on):
    cluster = cluster_on("point-to-point")
    first, _ = cluster.build("cp1", "node1")
    cluster.add("node2", script=released_controller())
    (fault,) = first.faults()
    assert "node2 has no tunnel: run boatyard.kube.bootstrap on it, or replace it" in fault


def test_a_tunnel_that_cannot_be_made_is_a_fault_and_leaves_direct_routes(cluster_on, monkeypatch):
    monkeypatch.setattr(encapsulation, "FOLLOW_SECONDS", 2)
    cluster = cluster_on("flat")
    first, second = cluster.build("cp1", "node1")
    second.run(f"ip link add theirs type vxlan id {vxlan.VNI} dstport {vxlan.PORT}")

    with pytest.raises(Failure, match=r"node1 did not switch to vxlan.* back at none"):
        cluster.converge("vxlan")

    assert "node1: `ip link add boatyard4" in second.log
    cluster.await_agreement()
    assert first.faults() == []


@pytest.mark.parametrize("wanted", ["none", "vxlan"])
def test_nodes_with_different_mtus_lose_nothing(cluster_on, wanted):
    cluster = cluster_on("flat", BOTH)
    first, second = cluster.build("cp1", "node1", wanted=wanted)
    second.stop()
    second.run("ip link set eth0 mtu 1400")
    second.start()
    second.await_synced()
    cluster.await_agreement()
    first.pod(), second.pod()
    assert first.faults() == second.faults() == []


def test_network_policies_are_named(cluster_on):
    cluster, path = cluster_on("flat"), "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies"
    plan, warned = network_warnings.NetworkWarnings(cluster.access("admin"), "routed"), []
    call = ModuleCall({"spec": codec.dumps(plan)}, check_mode=False, diff=False, warn=warned.append)
    network_warnings.run(call)
    assert warned == []

    cluster.client.call("POST", path, body={"metadata": {"name": "deny-all"}, "spec": {"podSelector": {}}})
    result = network_warnings.run(call)
    cluster.client.delete(path)

    assert not result["changed"]
    assert ["restrict nothing: default/deny-all." in warning for warning in warned] == [True]
