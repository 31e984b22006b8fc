"""flannel's files. flanneld itself is not run by any test."""

import json

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import flannel, network
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address

from tests.unit.cluster.samples import FLANNEL

ADDRESSES = [Address("192.0.2.1", 24, "eth1"), Address("fd00::1", 64, "eth1")]
RANGES = {4: ("10.244.0.0/16", "10.96.0.0/16"), 6: ("fd00:1::/56", "fd00:2::/108")}


def context_with(inventory, families=(4,), **variables):
    pods, services = zip(*(RANGES[family] for family in families))
    ranges = {"kube_pod_cidrs": list(pods), "kube_service_cidrs": list(services)}
    return inventory.add("cp", FLANNEL | ranges | variables, addresses=ADDRESSES)


@pytest.mark.parametrize("families", [(4,), (6,), (4, 6), (6, 4)])
def test_each_family_gets_its_range_and_address(inventory, families):
    unit, config, _ = network.component(context_with(inventory, families)).files
    config, words = json.loads(config.content), unit.content.split()
    for family, key, flag in ((4, "Network", "--public-ip=192.0.2.1"), (6, "IPv6Network", "--public-ipv6=fd00::1")):
        on = family in families
        assert (config[f"EnableIPv{family}"], flag in words) == (on, on)
        assert config.get(key) == (RANGES[family][0] if on else None)
    assert {"--kube-subnet-mgr=true", "--iface=eth1", "Environment=NODE_NAME=cp"} <= set(words)


@pytest.mark.parametrize(
    ("backend", "ports", "modules"),
    [("vxlan", {"8472/udp"}, {"vxlan"}), ("wireguard", {"51820/udp", "51821/udp"}, {"wireguard"}), ("host-gw", (), ())],
)
def test_the_host_is_prepared_for_the_backend(inventory, backend, ports, modules):
    routed = plan.setup(context_with(inventory, (4, 6), kube_network="routed"))
    setup = plan.setup(context_with(inventory, (4, 6), network_flannel_backend=backend))
    assert set(setup.openings.ports) - set(routed.openings.ports) == set(ports)
    assert set(setup.modules) - set(routed.modules) == set(modules)


def test_without_masquerading_the_plugin_does_none_either(inventory):
    unit, _, cni = flannel.component(context_with(inventory, network_masquerade=False, network_mtu=1300)).files
    assert "--ip-masq=false" in unit.content
    assert {"ipMasq": False, "mtu": 1300}.items() <= json.loads(cni.content)["plugins"][0]["delegate"].items()


@pytest.mark.parametrize(
    ("chosen", "running", "identities"),
    [
        ("routed", ["boatyard-routes"], {"routes-client"}),
        ("flannel", ["flannel"], {"flannel-client"}),
        ("none", [], ()),
    ],
)
def test_one_network_runs_and_the_others_are_removed(inventory, chosen, running, identities):
    context = context_with(inventory, kube_network=chosen)
    components = [json.loads(plan.STEPS[step](context)["spec"]) for step in ("other_network", "network")]
    assert {component["name"] for component in components} == {"boatyard-routes", "flannel"}
    assert [component["name"] for component in components if component["files"]] == running
    assert {item.name for item in network.certificates(context)} == set(identities)


def test_another_backend_discards_the_old_links(inventory):
    (old,), (new,) = (
        flannel.component(context_with(inventory, network_flannel_backend=name)).stale_states
        for name in ("vxlan", "host-gw")
    )
    assert old != new
    assert ["ip", "link", "delete", "flannel.1"] in old.commands


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        ({"kube_artifact_checksums": {}}, "flannel needs the SHA-256 of github.com/flannel-io/flannel/"),
        ({"controller_manager_allocate_node_cidrs": False}, "flannel needs it"),
    ],
)
def test_what_flannel_lacks_is_found_by_preflight(inventory, variables, problem):
    context_with(inventory, **variables)
    assert problem in "".join(inventory.host_states["cp"].problems)
