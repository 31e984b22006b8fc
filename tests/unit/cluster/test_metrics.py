"""What `kube_metrics_address` does to flags, certificates, the firewall and health checks."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan, registry
from ansible_collections.boatyard.kube.plugins.module_utils._host import units
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address

from tests.userdata_samples import SCRIPT, files_in, text_of

NODE = {"kube_metrics_address": "node"}
PORTS = {"2381/tcp", "10249/tcp", "10257/tcp", "10259/tcp"}
IPV6 = {"kube_pod_cidrs": "fd00:1::/56", "kube_service_cidrs": "fd00:2::/112"}


def components(context):
    return {component.name: component for component in registry.components(context) if component.files}


def arguments(context, name):
    return units.command_in(components(context)[name].files[0].content)


def sans(context, name):
    return next(certificate.sans for certificate in plan.certificates(context) if certificate.name == name)


def opened(context):
    return set(plan.setup(context).openings.ports)


def test_by_default_nothing_is_exposed(inventory):
    context = inventory.add("cp")
    assert not PORTS & opened(context)
    assert not any("metrics" in word for name in ("etcd", "kube-proxy") for word in arguments(context, name))
    for name in ("scheduler", "controller-manager"):
        assert "--bind-address=127.0.0.1" in arguments(context, f"kube-{name}")
        assert sans(context, name) == [f"kube-{name}", "localhost", "127.0.0.1", "::1"]


@pytest.mark.parametrize(
    ("variables", "ip", "host"), [({}, "192.0.2.1", "192.0.2.1"), (IPV6, "2001:db8::1", "[2001:db8::1]")]
)
def test_each_component_listens_on_the_nodes_address_and_is_checked_there(inventory, variables, ip, host):
    context = inventory.add("cp", {**NODE, **variables}, addresses=[Address(ip, 24, "eth0")])
    planned = components(context)
    assert inventory.host_states["cp"].problems == []
    assert opened(context) >= PORTS
    assert f"--listen-metrics-urls=http://{host}:2381" in arguments(context, "etcd")
    assert planned["etcd"].health.metrics_urls == [f"http://{host}:2381/metrics"]
    assert f"--metrics-bind-address={host}:10249" in arguments(context, "kube-proxy")
    assert planned["kube-proxy"].health.metrics_urls == [f"http://{host}:10249/metrics"]
    for name, port in (("scheduler", 10259), ("controller-manager", 10257)):
        assert planned[f"kube-{name}"].health.url == f"https://{host}:{port}/healthz"
        assert ip in sans(context, name)


@pytest.mark.parametrize(
    ("variables", "closed", "added"),
    [
        ({"scheduler_bind_address": "127.0.0.1"}, [10259], []),
        ({"scheduler_enabled": False}, [10259], []),
        ({"scheduler_secure_port": 11259}, [10259], [11259]),
        ({"controller_manager_extra_args": {"bind-address": "::1"}}, [10257], []),
        ({"controller_manager_extra_args": {"secure-port": 11257}}, [10257], [11257]),
        ({"proxy_enabled": False}, [10249, 10256], []),
        ({"proxy_extra_args": {"metrics-bind-address": None}}, [10249], []),
        ({"proxy_extra_args": {"metrics-bind-address": "0.0.0.0:11249"}}, [10249], [11249]),
        ({"proxy_extra_args": {"metrics-bind-address": "::"}}, [], []),
        ({"etcd_extra_args": {"listen-metrics-urls": "http://localhost:2381,https://[::]:2382"}}, [2381], [2382]),
        ({"etcd_extra_args": {"listen-metrics-urls": None}}, [2381], []),
    ],
)
def test_the_users_own_settings_win_and_the_firewall_follows(inventory, variables, closed, added):
    usual, own = opened(inventory.add("cp", NODE)), opened(inventory.add("cp", {**NODE, **variables}))
    assert usual - own == {f"{port}/tcp" for port in closed}
    assert own - usual == {f"{port}/tcp" for port in added}


@pytest.mark.parametrize(("address", "more"), [("0.0.0.0", []), ("198.51.100.1", ["198.51.100.1"])])
def test_the_certificate_has_the_address_that_the_user_chose(inventory, address, more):
    context = inventory.add("cp", {**NODE, "scheduler_bind_address": address})
    assert sans(context, "scheduler")[4:] == ["192.0.2.1", *more]


@pytest.mark.parametrize(
    ("variables", "facts", "problem"),
    [
        ({}, {"listening": [10259]}, "port 10259, which kube-scheduler needs"),
        ({}, {"listening": [2381]}, "port 2381, which etcd needs"),
        ({}, {"listening": [2381], "components": ["etcd"]}, "port 2381, which etcd needs"),
        ({"etcd_peer_port": 2381}, {}, "etcd has port 2381 for its clients or peers"),
    ],
)
def test_a_port_that_is_taken_is_refused(inventory, variables, facts, problem):
    inventory.add("cp", {**NODE, **variables}, **facts)
    [found] = inventory.host_states["cp"].problems
    assert problem in found


def test_etcds_own_listener_is_no_obstacle(inventory):
    inventory.add("cp", NODE, listening=[2381], etcd_ports=[2381], components=["etcd"])
    assert inventory.host_states["cp"].problems == []


def test_a_flag_that_cannot_be_read_is_named(inventory):
    inventory.add("cp", {**NODE, "proxy_extra_args": {"metrics-bind-address": "0.0.0.0:x"}})
    assert inventory.host_states["cp"].problems == [
        "proxy_extra_args: metrics-bind-address: '0.0.0.0:x' is not an address and a port"
    ]


@pytest.mark.parametrize(("variables", "host"), [({}, "@@ip4@@"), (IPV6, "[@@ip:6@@]")])
def test_a_machine_from_userdata_fills_in_its_own_address(variables, host):
    files = files_in(text_of(os="rhel", variables={**NODE, **variables}))
    assert f"--metrics-bind-address={host}:10249" in files["/etc/systemd/system/kube-proxy.service"][0]
    assert 'port="10249"' in files[SCRIPT][0]
