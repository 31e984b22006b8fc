import json

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._components import containerd, network, proxy, user_cni
from ansible_collections.boatyard.kube.plugins.module_utils._host import kernel
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes

HEAD = {"cniVersion": "1.0.0", "name": "own"}
MACVLAN = {"type": "macvlan", "ipam": {"type": "static"}}


@pytest.mark.parametrize(
    "given", [HEAD | MACVLAN, HEAD | {"plugins": [MACVLAN]}, "\ufeff" + json.dumps(HEAD | MACVLAN) + "\r\n"]
)
def test_a_users_config_is_written_as_a_list_with_its_plugins(inventory, given):
    component = containerd.component(inventory.add("cp", {"kube_network": "cni", "network_cni_config": given}))
    (file,) = (file for file in component.files if file.path == user_cni.CONFIG)
    assert (json.loads(file.content), file.live) == (HEAD | {"plugins": [MACVLAN]}, True)
    assert {"/opt/cni/bin/macvlan", "/opt/cni/bin/static"} <= component.links.keys()
    assert "/opt/cni/bin/ptp" not in component.links


def test_a_plugin_of_another_maker_is_the_users_to_install_and_its_token_is_a_secret(inventory):
    config = HEAD | {"type": "calico", "policy": {"k8s_auth_token": "x"}, "delegate": {"type": "ptp"}}
    context = inventory.add("cp", {"kube_network": "cni", "network_cni_config": config})
    assert {"calico", "ptp"} & set(user_cni.plugins(context).programs) == {"ptp"}
    assert user_cni.files(context)[0].secret


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (None, "every node needs it"),
        ('{"name": }', "at line 1"),
        ([MACVLAN], "expected a mapping"),
        (MACVLAN | {"name": "own"}, "cniVersion must be"),
        (MACVLAN | {"cniVersion": "1.0.0"}, "name must be"),
        (HEAD, "it needs plugins"),
        (HEAD | {"plugins": [MACVLAN, {"type": "../sh"}]}, "plugin 2 needs a type"),
        (HEAD | {"type": "ptp", "ipam": "dhcp"}, "the ipam of plugin 1"),
    ],
)
def test_a_bad_config_is_refused(inventory, config, cause):
    inventory.add("cp", {"kube_network": "cni", "network_cni_config": config})
    assert cause in inventory.host_states["cp"].problems[0]


def test_more_plugins_are_installed_if_the_release_has_them(inventory):
    assert "/opt/cni/bin/macvlan" in containerd.component(inventory.add("cp", {"network_cni_plugins": "macvlan"})).links
    inventory.add("cp", {"network_cni_plugins": "tap", "network_cni_version": "1.2.0"})
    assert "the release 1.2.0 has no tap" in inventory.host_states["cp"].problems[0]


def test_a_config_that_would_be_ignored_is_refused(inventory):
    inventory.add("cp", {"network_cni_config": HEAD | MACVLAN})
    assert "not used while kube_network is routed" in inventory.host_states["cp"].problems[0]


def test_ipv6_needs_its_smallest_mtu(inventory):
    variables = {"kube_pod_cidrs": "fd00:1::/56", "kube_service_cidrs": "fd00:2::/112", "network_mtu": 1200}
    inventory.add("cp", variables, addresses=[Address("fd00::1", 64, "eth0")])
    assert inventory.host_states["cp"].problems == ["network_mtu: IPv6 needs at least 1280, not 1200"]


def test_only_a_host_with_another_network_has_one_to_remove(inventory):
    assert network.has_no_other(inventory.add("cp", components=["boatyard-routes"]))
    assert not network.has_no_other(inventory.add("cp", components=["flannel"]))


def test_kube_proxys_rules_outlive_an_upgrade_but_not_a_change_of_mode(inventory):
    old, new, other = (
        proxy.component(inventory.add("cp", variables)).stale_states
        for variables in ({"kube_version": "1.33.4"}, {}, {"proxy_mode": "ipvs"})
    )
    assert old == new != other


def test_router_advertisements_are_kept_before_forwarding_is_turned_on():
    changes, names = Changes(check_mode=True), ["net.ipv6.conf.absent0.forwarding", "net.ipv6.conf.absent1.accept_ra"]
    kernel.ensure_sysctls(dict.fromkeys(names, "2"), {}, changes)
    assert [action.split()[1] for action in changes.actions[:2]] == names[::-1]
