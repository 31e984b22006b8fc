"""What is filled in for Cilium's chart, and the recipe for Calico."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._addons.charts import comparison
from ansible_collections.boatyard.kube.plugins.module_utils._addons.charts.history import (
    CHART_LABEL,
    CHART_LABEL_LENGTH,
)
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import network_steps, node_check_steps, plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import charts, network, proxy
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address

ROOT = Path(__file__).resolve().parents[3]
CILIUM = {"kube_network": "cilium"}


def release_of(context):
    problems = Problems()
    (release,) = charts.plan(context, problems).releases
    assert problems.found == []
    return release


def test_it_is_the_first_release_and_replaces_the_built_in_network(inventory):
    context = inventory.add("cp", {**CILIUM, "addons_charts": {"app": {"chart": "oci://example.org/app"}}})
    first, _ = charts.plan(context, Problems()).releases
    assert (first.key, first.chart.version, network.component(context).files) == (
        ("kube-system", "cilium"),
        "1.20.0",
        [],
    )
    assert (first.defaults["ipam"], first.defaults["kubeProxyReplacement"]) == ({"mode": "kubernetes"}, False)
    assert first.defaults["operator"]["replicas"] == 1


def test_an_ipv6_cluster(inventory):
    variables = {"kube_pod_cidrs": "fd00:1::/56", "kube_service_cidrs": "fd00:2::/112", "network_mtu": 1400}
    variables |= {"kube_node_port_range": "20000-22767", "apiserver_secure_port": 8443}
    values = release_of(inventory.add("cp", CILIUM | variables, addresses=[Address("fd00::1", 64, "eth0")])).defaults
    assert (values["ipv4"], values["ipv6"], values["underlayProtocol"]) == (
        {"enabled": False},
        {"enabled": True},
        "ipv6",
    )
    assert (values["k8sServiceHost"], values["k8sServicePort"], values["MTU"]) == ("fd00::1", 8443, 1400)
    assert (values["ipv6NativeRoutingCIDR"], values["nodePort"]) == ("fd00:1::/56", {"range": "20000,22767"})


def test_a_control_plane_that_is_down_stays_among_the_api_servers(inventory):
    inventory.variables |= {**CILIUM, "kube_control_plane_hosts": ["cp2", "cp"]}
    context = inventory.add("cp")
    alone = release_of(context)
    inventory.add("cp2")
    stored = SimpleNamespace(values=comparison.values_for(release_of(context), None))
    assert stored.values["k8s"] == {"apiServerURLs": "https://192.0.2.1:6443 https://192.0.2.2:6443"}
    assert comparison.values_for(alone, stored) == stored.values != comparison.values_for(alone, None)


def test_control_planes_must_agree_on_what_the_values_follow_from(inventory):
    inventory.variables |= {**CILIUM, "kube_control_plane_hosts": ["cp", "cp2"]}
    inventory.add("cp")
    inventory.add("cp2", {"proxy_enabled": False, "network_cilium_values": {"a": 1}})
    with pytest.raises(InvalidInput, match=r"network_cilium_values: must be the same.*\n- proxy_enabled: must be"):
        inventory.check()


def test_the_api_endpoint_is_used_where_there_is_one(inventory):
    variables = {**CILIUM, "kube_control_plane_hosts": ["cp", "cp2"], "kube_api_endpoint": "https://api.example.org"}
    release = release_of(inventory.add("cp", variables))
    assert (release.defaults["k8sServiceHost"], release.defaults["k8sServicePort"]) == ("api.example.org", 443)
    assert ("k8s" in release.defaults, release.unknown_defaults) == (False, [])


@pytest.mark.parametrize("hosts", [["cp"], ["cp", "cp2"]])
@pytest.mark.parametrize("own", [{"k8sServiceHost": "api"}, {"k8sServiceHostRef": {"name": "api", "key": "host"}}])
def test_an_api_host_in_the_users_values_is_the_only_one(inventory, hosts, own):
    variables = {**CILIUM, "kube_control_plane_hosts": hosts, "network_cilium_values": own}
    release = release_of(inventory.add("cp", variables))
    assert release.defaults.keys() & {"k8s", "k8sServiceHost", "k8sServicePort"} == {"k8sServicePort"}
    assert release.unknown_defaults == []


@pytest.mark.parametrize(("version", "drift"), [(None, []), ("1.20.0", ["cilium 1.19.6 to cilium 1.20.0"])])
def test_status_takes_another_version_for_drift_only_if_one_is_set(inventory, version, drift):
    (release,) = charts.to_inspect(inventory.add("cp", {**CILIUM, "network_cilium_version": version}))
    labels = {CHART_LABEL: release.chart.digest[:CHART_LABEL_LENGTH]}
    revision = SimpleNamespace(chart=("cilium", "1.19.6"), labels=labels, values=release.defaults)
    assert comparison.differences(release, revision) == [f"its chart goes from {move}" for move in drift]


@pytest.mark.parametrize(
    ("values", "ports"),
    [
        ({}, {"8472/udp", "4240/tcp", "4244/tcp"}),
        ({"tunnelProtocol": "geneve", "hubble": {"enabled": False}}, {"6081/udp", "4240/tcp"}),
        ({"tunnelPort": 4789, "clusterHealthPort": 4000}, {"4789/udp", "4000/tcp", "4244/tcp"}),
        (
            {"routingMode": "native", "encryption": {"enabled": True, "type": "wireguard"}},
            {"51871/udp", "4240/tcp", "4244/tcp"},
        ),
    ],
)
def test_the_firewall_of_a_worker_follows_the_values(inventory, values, ports):
    with_cilium, without = (
        set(plan.setup(inventory.add("w", variables)).openings.ports)
        for variables in ({**CILIUM, "network_cilium_values": values}, {"kube_network": "none"})
    )
    assert with_cilium - without == ports


def test_nodes_are_awaited_after_the_addons_and_services_are_checked_without_kube_proxy(inventory):
    context = inventory.add("cp", {**CILIUM, "proxy_enabled": False})
    assert {"ready_nodes", "ready_nodes_after_addons"} & plan.dry_run_steps(context, True).keys() == {
        "ready_nodes_after_addons"
    }
    check = node_check_steps.from_node(context)
    assert (check.service, check.own_network) == ("10.96.0.1", True)


def test_no_step_of_the_routed_network_runs_beside_cilium(inventory):
    routed, beside = (
        plan.dry_run_steps(inventory.add("cp", variables), True).keys() & network_steps.STEPS.keys()
        for variables in ({}, CILIUM)
    )
    assert (routed, beside) == (network_steps.STEPS.keys(), set())
    assert network_steps.traffic(inventory.add("cp", CILIUM)) is None


def test_pods_of_ciliums_own_pool_are_not_taken_for_stranded(inventory):
    context = inventory.add("cp", {**CILIUM, "network_cilium_values": {"ipam": {"mode": "cluster-pool"}}})
    assert not node_check_steps.readiness(context).own_network


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"network_cilium_values": {"a": 1}}, "not used while kube_network is routed"),
        ({**CILIUM, "addons_charts": {"cilium": {"chart": "oci://example.org/a"}}}, "use network_cilium_values"),
        ({**CILIUM, "controller_manager_allocate_node_cidrs": False}, "Cilium needs it"),
        ({**CILIUM, "proxy_enabled": False, "network_cilium_values": {"kubeProxyReplacement": "false"}}, "no Service"),
        ({**CILIUM, "network_cilium_values": {"tunnelPort": "x"}}, "tunnelPort: 'x' is not a whole number"),
        ({**CILIUM, "network_cilium_chart": "cilium.tgz"}, "network_cilium_chart: cilium.tgz is not on the controller"),
        (
            {
                **CILIUM,
                "proxy_enabled": False,
                "kube_control_plane_hosts": ["cp", "cp2"],
                "network_cilium_version": "1.17.0",
            },
            "needs one address of the API",
        ),
        ({**CILIUM, "apiserver_allow_privileged": False}, "apiserver_allow_privileged: Cilium needs it"),
        ({"kube_network": "Calico"}, "docs/reference/networks.md"),
    ],
)
def test_what_cannot_work_is_refused(inventory, variables, cause):
    inventory.add("cp", variables)
    (problem,) = inventory.host_states["cp"].problems
    assert cause in problem


def test_the_recipe_for_calico_passes_preflight_and_avoids_both_traps(inventory, tmp_path):
    page = (ROOT / "docs/reference/networks.md").read_text()
    recipe = yaml.safe_load(re.search(r"^## Calico$.*?^```yaml\n(.*?)^```", page, re.M | re.S)[1])
    recipe["addons_manifests"]["calico-crds"] = str(crds := tmp_path / "calico-crds.yml")
    crds.write_text("apiVersion: v1\nkind: Namespace\nmetadata: {name: stand-in}\n")
    context = inventory.add("cp", recipe)
    assert inventory.host_states["cp"].problems == []
    calico = charts.plan(context, Problems()).releases[-1].values["installation"]["calicoNetwork"]
    assert calico["linuxDataplane"].lower() == proxy.mode(context) == recipe["proxy_mode"]
    assert [pool["cidr"] for pool in calico["ipPools"]] == [str(cidr) for cidr in context.settings.kube.pod_cidrs]
