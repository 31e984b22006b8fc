"""Where `kube_api_vip` goes, what is refused, and what `status` says of it."""

import ipaddress
import json
from contextlib import nullcontext

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan, preflight, registry
from ansible_collections.boatyard.kube.plugins.module_utils._components import (
    flannel,
    joining,
    keepalived,
    kubelet,
    pki,
)
from ansible_collections.boatyard.kube.plugins.module_utils._host import firewall, units
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import KEEPALIVED, Address
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.virtual_address import Probe
from ansible_collections.boatyard.kube.plugins.module_utils._operations.remove import decision
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status import report
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.findings import Cluster, Host
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import SHARED_FILES
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import SharedFiles
from ansible_collections.boatyard.kube.plugins.module_utils._userdata import role_options

from tests import userdata_samples

from .samples import FLANNEL

VIP, URL = "192.0.2.200", "https://192.0.2.200:6443"
DEPLOYED = {"virtual_address": VIP, "records": {KEEPALIVED: {"kube_api_vip": VIP}}, "components": [KEEPALIVED]}


@pytest.fixture
def cluster(inventory):
    inventory.variables = {
        "kube_control_plane_hosts": ["a", "b"],
        "apiserver_etcd_servers": ["https://etcd.example.org:2379"],
        "kube_api_vip": VIP,
    }
    return inventory


def add(cluster, name, answering=(), holds=False, api_fault="", variables=None, is_ready=True, **facts):
    """Adds a control plane that has probed the address. Its MAC address is its name."""
    found = {
        "vip": Probe(VIP, holds, [name], list(answering), "", api_fault, "records" in facts and is_ready),
        "registered": {"a": "192.0.2.1"},
    }
    return cluster.add(name, variables, pki=SharedFiles(dict.fromkeys(SHARED_FILES, "x")), found_on_host=found, **facts)


def test_people_and_workers_use_it_and_a_control_plane_its_own_api_server(cluster):
    cluster.variables |= {"kube_http_proxy": "proxy:3128", "joining_enabled": True}
    first, _, worker = add(cluster, "a"), add(cluster, "b"), cluster.add("w")
    assert cluster.check() == "a"
    assert {config.server for config, _ in pki.kubeconfigs(first)} == {URL}
    assert [kubelet.kubeconfig_of(host).server for host in (first, worker)] == ["https://192.0.2.1:6443", URL]
    assert json.loads(plan.STEPS["joining"](first)["spec"])["server"] == URL
    assert VIP in next(item for item in plan.certificates(first) if item.name == "apiserver").sans
    assert VIP in joining.policy(first).reserved_cidrs
    assert VIP in worker.proxy_environment()["no_proxy"].split(",")
    assert not worker.balances


def test_an_endpoint_goes_into_the_kubeconfigs_and_both_into_the_certificate(cluster):
    cluster.variables["kube_api_endpoint"] = "api.example.org"
    first, worker = add(cluster, "a"), cluster.add("w")
    assert first.api_url == worker.node_api_url == "https://api.example.org:6443"
    assert first.node_api_url == first.member.api_url
    assert {VIP, "api.example.org"} <= {*next(i for i in plan.certificates(first) if i.name == "apiserver").sans}


def test_without_it_no_step_calls_a_host(inventory):
    context = inventory.add("cp")
    for step in ("keepalived", "virtual_address", "deployed_virtual_address", "unused_balancer"):
        assert plan.STEPS[step].is_idle(context)
    assert "keepalived" not in plan.setup(context).packages


def test_a_balancer_goes_only_after_the_node_has_left_it(cluster):
    def steps(server):
        records = {"kubelet": {"server": URL}, "kube-proxy": {"server": server}}
        worker = cluster.add("w", components=["kube-balancer"], records=records)
        return [name for name in ("balancer", "unused_balancer") if not plan.STEPS[name].is_idle(worker)]

    assert (steps("https://127.0.0.1:7445"), steps(URL)) == (["unused_balancer"], ["balancer"])


def test_other_control_planes_are_not_in_the_plan(cluster):
    alone = keepalived.component(add(cluster, "a", variables={"kube_control_plane_hosts": ["a"]}))
    cluster.host_states.clear()
    first, _ = add(cluster, "a"), add(cluster, "b")
    assert keepalived.component(first) == alone
    assert alone in registry.components(first)


@pytest.mark.parametrize("subnet", ["10.1.64.0/18", "fd00:1::/114"])
def test_no_two_addresses_of_a_link_share_group_and_router_id(subnet):
    network = ipaddress.ip_network(subnet)
    pairs = {(keepalived.multicast_group(str(ip)), keepalived.router_id(str(ip))) for ip in network}
    assert len(pairs) == network.num_addresses
    assert {router_id for _, router_id in pairs} == set(range(1, 256))


def test_it_may_be_on_another_link_and_of_another_family_than_the_node(cluster):
    own = [Address("192.0.2.1", 24, "eth0"), Address("fd00:1::1", 64, "eth1")]
    context = cluster.add("a", {"kube_api_vip": "FD00:1::0:9"}, addresses=own)
    assert (context.api_url, context.member.ips) == ("https://[fd00:1::9]:6443", ["192.0.2.1"])
    assert "interface eth1\n" in keepalived.component(context).files[-1].content


def test_flannel_is_told_the_nodes_address_in_place_of_its_link(cluster):
    context = cluster.add("a", FLANNEL)
    command = units.command_in(flannel.component(context).files[0].content)
    assert [word for word in command if word.startswith("--iface")] == [r"--iface-regex=^(192\.0\.2\.1)$"]


def test_both_firewalls_let_vrrp_through(cluster):
    openings = plan.setup(cluster.add("a")).openings
    (profile,), calls = firewall.for_ufw(openings)
    assert ["ufw", "allow", "to", keepalived.multicast_group(VIP)] in calls
    policy = firewall.for_firewalld(openings)[0][-1].content
    assert '<protocol value="112"/>' in policy
    assert "vrrp" not in profile.content + policy


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"kube_api_vip": "192.0.2.1"}, "is an address of this host already"),
        ({"kube_api_vip": "10.244.3.1"}, "is within kube_pod_cidrs"),
        ({"kube_api_vip": "10.96.0.9"}, "is within kube_service_cidrs"),
        ({"kube_api_vip": "198.51.100.9"}, r"on no link of this control plane \(192.0.2.0/24\)"),
        ({"kube_api_vip": "fd00::9"}, "on no link"),
        ({"kube_api_vip": "192.0.2.255"}, "is reserved in 192.0.2.0/24"),
        ({"kube_api_vip": "192.0.2.0"}, "is reserved"),
        ({"kube_api_vip": "fe80::9"}, "no address that other hosts can use"),
        ({"kube_api_vip": "192.0.2.9/24"}, "is not an IP address"),
        ({"apiserver_bind_address": "192.0.2.1"}, "would not answer on kube_api_vip"),
        ({"apiserver_advertise_address": VIP}, "each API server needs its own"),
        ({"kube_api_endpoint": f"https://{VIP}"}, f"the API is at {URL}"),
    ],
)
def test_bad_variables_are_refused(cluster, variables, message):
    add(cluster, "a", variables=variables)
    with pytest.raises(InvalidInput, match=message):
        cluster.check()


@pytest.mark.parametrize(
    ("worker", "message"),
    [
        ({"variables": {"kube_api_vip": ""}}, "kube_api_vip: must be the same on all hosts"),
        ({"variables": {"apiserver_secure_port": 8443}}, "apiserver_secure_port: must be the same on all hosts"),
        ({"addresses": [Address(VIP, 24, "eth0")]}, "w: kube_api_vip: .* is an address of this host"),
    ],
)
def test_a_worker_must_fit(cluster, worker, message):
    add(cluster, "a")
    cluster.add("w", **worker)
    with pytest.raises(InvalidInput, match=message):
        cluster.check()


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({"answering": ["x"], "api_fault": "refused"}, {}, "something else answers .* address x"),
        # Another balancer serves this very API.
        ({"answering": ["x"]}, {"answering": ["x"]}, "something else answers"),
        ({"answering": ["x"], "holds": True, **DEPLOYED}, DEPLOYED, "something else answers"),
        ({"answering": ["x"], "api_fault": "another CA", **DEPLOYED}, None, "something else answers"),
        ({"holds": True}, {"answering": ["a"]}, "a: kube_api_vip: .* is an address of this host"),
        ({"answering": ["b"], **DEPLOYED}, {"holds": True, **DEPLOYED}, ""),
        # A control plane from before a restore has come back, with the same CA.
        ({"answering": ["x"], **DEPLOYED}, {"answering": ["x"], **DEPLOYED}, "something else answers"),
        # The holder cannot be reached.
        ({"answering": ["b"], **DEPLOYED}, None, ""),
        ({"answering": ["b"]}, None, ""),
    ],
)
def test_only_our_own_holder_may_answer(cluster, first, second, message):
    add(cluster, "a", **first)
    if second is not None:
        add(cluster, "b", **second)
    if message:
        with pytest.raises(InvalidInput, match=message):
            cluster.check(["a"])
    else:
        assert cluster.check(["a"]) == "a"


def test_no_client_is_pointed_at_an_address_that_was_never_deployed(cluster):
    first, problems = add(cluster, "a"), Problems()
    cluster.add("w")
    with pytest.raises(InvalidInput, match="first run bootstrap with the control planes"):
        cluster.check(["w"])
    with pytest.raises(InvalidInput, match="first run bootstrap"):
        preflight.check_cluster(first.settings, cluster.host_states, ["a", "w"], only_renews=True)
    role_options.check_cluster(first, problems)
    assert f"kube_api_vip: the control planes do not hold {VIP} yet; run bootstrap" in problems.found


@pytest.mark.parametrize(("holders", "goes_on"), [("", False), ("a", True), ("ab", False)])
def test_workers_alone_are_moved_only_to_an_address_with_one_holder(cluster, holders, goes_on):
    for name in "ab":
        first = add(cluster, name, holders.replace(name, ""), name in holders, **DEPLOYED)
    cluster.add("w")
    assert preflight.check_cluster(first.settings, cluster.host_states, ["w"], only_renews=True) == "a"
    with nullcontext() if goes_on else pytest.raises(InvalidInput, match="no single control plane serves"):
        cluster.check(["w"])


def test_the_role_alone_neither_takes_a_used_address_nor_drops_its_own(cluster):
    add(cluster, "b")
    with pytest.raises(InvalidInput, match="something else answers"):
        plan.STEPS["keepalived"](add(cluster, "a", answering=["x"]))
    with pytest.raises(InvalidInput, match=f"clients use {VIP}"):
        plan.STEPS["keepalived"](add(cluster, "a", variables={"kube_api_vip": ""}, **DEPLOYED))


@pytest.mark.parametrize("wanted", ["", "192.0.2.201"])
def test_a_change_needs_consent(cluster, wanted):
    add(cluster, "a", variables={"kube_api_vip": wanted}, **DEPLOYED)
    with pytest.raises(InvalidInput, match=f"it is {VIP} on a, not {wanted or 'unset'}; workers"):
        cluster.check()
    cluster.host_states.clear()
    context = add(cluster, "a", variables={"kube_api_vip": wanted, "kube_allow_changes": "kube_api_vip"}, **DEPLOYED)
    assert cluster.check() == "a"
    assert not plan.STEPS["keepalived"].is_idle(context)
    assert bool(keepalived.component(context).files) == bool(wanted)


def test_a_control_plane_can_go_only_if_another_can_hold_it(cluster):
    settings = add(cluster, "a", **DEPLOYED).settings
    cluster.add("w", records={"kubelet": {"server": URL}})
    for other in ({}, {"is_ready": False, **DEPLOYED}):
        add(cluster, "b", **other)
        with pytest.raises(InvalidInput, match=f"no control plane that stays could hold {VIP}"):
            decision.decide(settings, {"a": "a"}, cluster.host_states)
    add(cluster, "b", **DEPLOYED)
    assert decision.decide(settings, {"a": "a"}, cluster.host_states).nodes == ["a"]


@pytest.mark.parametrize(
    ("first", "second", "holders", "problem"),
    [
        ({"holds": True}, {"answering": ["a"]}, ["a"], ""),
        ({"api_fault": "no holder"}, {}, [], f"nobody holds the virtual address {VIP}"),
        ({"holds": True, "answering": ["b"]}, {"holds": True}, ["a", "b"], "a, b all hold the virtual address"),
        ({"holds": True}, {"api_fault": "timed out"}, ["a"], "b: the API does not answer on the virtual address"),
    ],
)
def test_status_names_the_holders(cluster, first, second, holders, problem):
    add(cluster, "a", **first)
    add(cluster, "b", **second)
    hosts = {name: Host(name, state) for name, state in cluster.host_states.items()}
    found = report.summary(Cluster(hosts, []), report.StatusOptions())
    assert found["virtual_address"] == {"address": VIP, "holders": holders}
    assert f"Virtual address: {VIP}, held by {', '.join(holders) or 'nobody'}" in report.lines(found)
    assert [line[: len(problem)] for line in found["problems"] if "virtual" in line] == ([problem] if problem else [])


def test_a_machine_from_userdata_gets_nothing_of_keepalived():
    plain = userdata_samples.files_in(userdata_samples.text_of())
    assert userdata_samples.files_in(userdata_samples.text_of(variables={"kube_api_vip": VIP})).keys() == plain.keys()
