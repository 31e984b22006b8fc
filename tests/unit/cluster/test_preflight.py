import re
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import SHARED_FILES
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import SharedFiles

BUILT = {
    "pki": SharedFiles(dict.fromkeys(SHARED_FILES, "same"), {"ca": ["one"]}),
    "components": ["kube-apiserver"],
}


@pytest.mark.parametrize(
    ("worker", "message"),
    [
        ({"skew": -400}, "node: the clock is 400 s behind the controller's"),
        ({"machine": "riscv64"}, "neither amd64 nor arm64"),
        ({"distribution": ["arch"]}, "arch is not Debian, Ubuntu or of the RHEL family"),
        ({"resolv_conf": ""}, "CoreDNS would forward to itself"),
        ({"listening": [10250]}, "another program listens on port 10250"),
        ({"foreign": {"containerd": "/lib/containerd.service"}}, "someone else's containerd"),
        ({"pki": SharedFiles(authorities={"ca": ["another"]})}, "belongs to another cluster"),
        ({"addresses": [Address("10.100.0.5", 24, "eth0")]}, "must not overlap the hosts' network"),
        ({"addresses": [Address("192.0.2.1", 24, "eth0")]}, "cp, node all have the address 192.0.2.1"),
        ({"variables": {"kube_domain": "other"}}, "kube_domain: must be the same on all hosts"),
        ({"variables": {"kube_pod_cidrs": "10.244.0.0/25"}}, "cannot be cut"),
        ({"variables": {"kube_pod_cidrs": "fd00::/56"}}, "one range a family"),
        ({"variables": {"kubelet_extra_args": {"anonymous-auth": True}}}, "kubelet_extra_args: anonymous-auth"),
        ({"variables": {"credential_provider_providers": [{"name": "a"}]}}, "credential_provider_providers: "),
        (
            {
                "variables": {
                    "kubelet_extra_config": {
                        "memoryManagerPolicy": "Static",
                        "kubeReserved": {"memory": "1Gi"},
                        "reservedMemory": [{"numaNode": 0, "limits": {"memory": "1124Mi"}}],
                    }
                }
            },
            "reservedMemory has 1124Mi of memory, but must have 1508Mi",
        ),
        (
            {"variables": {"kubelet_extra_config": {"cpuManagerPolicy": "static", "systemReserved": {"memory": "1G"}}}},
            "cpuManagerPolicy static needs reservedSystemCPUs",
        ),
        ({"variables": {"kubelet_extra_config": {"cgroupsPerQOS": False}}}, "needs enforceNodeAllocatable"),
        ({"variables": {"kubelet_kubeconfig": {"sever": "x"}}}, "unknown key 'sever'; did you mean server?"),
        ({"variables": {"containerd_registries": [{"host": "../x"}]}}, "not a registry's host"),
        ({"variables": {"host_sysctls": {"vm.panic_on_oom": 1}}}, "the kubelet starts only with vm.panic_on_oom at 0"),
    ],
)
def test_refusals(inventory, worker, message):
    inventory.add("cp", **BUILT)
    inventory.add("node", **worker)
    with pytest.raises(InvalidInput, match=re.escape(message)):
        inventory.check()


@pytest.mark.parametrize(
    ("control_plane", "message"),
    [
        ({"pki": SharedFiles(dict.fromkeys(SHARED_FILES[:-1], "same"))}, "no control plane has encryption.json"),
        ({"etcd_data_dir": "/data/etcd"}, "etcd would start empty in /var/lib/etcd"),
        ({"etcd_version": "3.7.0"}, "3.6.14 cannot open the data of 3.7.0"),
        ({"variables": {"apiserver_extra_args": {"secure-port": 8443}}}, "set apiserver_secure_port"),
        ({"variables": {"kubelet_extra_config": {"healthzPort": 0}}}, "cannot be turned off"),
        ({"variables": {"apiserver_authorization_mode": ["RBAC"]}}, "without Node, no kubelet may report"),
        ({"variables": {"apiserver_extra_args": {"authorization-mode": "RBAC"}}}, "without Node"),
        ({"variables": {"addons_coredns_upstreams": "127.0.0.53"}}, "is CoreDNS itself"),
        ({"variables": {"proxy_extra_args": {"healthz-bind-address": "[::"}}}, "has no valid host"),
    ],
)
def test_what_would_break_a_live_cluster(inventory, control_plane, message):
    inventory.add("cp", **{**BUILT, **control_plane})
    with pytest.raises(InvalidInput, match=re.escape(message)):
        inventory.check()


@pytest.mark.parametrize("empty", ["", "[]", ",", []])
def test_an_empty_list_is_unset(inventory, empty):
    assert inventory.add("cp", {"kube_service_cidrs": empty}).settings.dns_address == "10.96.0.10"


def test_an_etcd_in_a_workers_own_service_is_no_obstacle(inventory):
    inventory.add("cp")
    inventory.add("node", foreign={"etcd": "process 7"})
    assert inventory.check() == "cp"


def test_a_name_taken_by_a_node_outside_the_run(inventory):
    inventory.add("cp", **BUILT)
    inventory.host_states["cp"] = replace(inventory.host_states["cp"], registered={"web-1": "192.0.2.77"})
    inventory.add("Web_1")
    with pytest.raises(InvalidInput, match=r"web-1 is taken by the node at 192\.0\.2\.77"):
        inventory.check(["Web_1"])


@pytest.mark.parametrize("order", [["a", "b", "c"], ["c", "b", "a"]])
def test_the_primary_is_a_host_with_the_cas_in_any_order(inventory, order):
    inventory.variables = {"kube_control_plane_hosts": order, "kube_api_endpoint": "api"}
    for name in order:
        inventory.add(name, **(BUILT if name == "b" else {}))
    assert inventory.check() == "b"


def test_no_ca_is_made_while_a_control_plane_is_away(inventory):
    inventory.variables = {"kube_control_plane_hosts": ["a", "b"], "kube_api_endpoint": "api"}
    inventory.add("a")
    with pytest.raises(InvalidInput, match="no CAs yet"):
        inventory.check()


def disagreement(inventory, file, names, odd):
    inventory.variables = {"kube_control_plane_hosts": names}
    usual = BUILT["pki"]
    other = replace(usual, digests={**usual.digests, file: "other"})
    if file == "ca.crt":
        other = replace(other, authorities={"ca": ["other"]})
    for name in names:
        inventory.add(name, **{**BUILT, "pki": other if name == odd else usual})
    with pytest.raises(InvalidInput) as raised:
        inventory.check()
    message = next(problem for problem in raised.value.problems if file in problem)
    assert not re.search("empty|reset|remove", message)
    return message


@pytest.mark.parametrize("file", ["encryption.json", "sa.key", "ca.crt"])
@pytest.mark.parametrize("odd", "abc")
def test_the_minority_is_blamed_whichever_host_is_the_primary(inventory, file, odd):
    others = ", ".join(name for name in "abc" if name != odd)
    assert disagreement(inventory, file, list("abc"), odd).startswith(f"{odd} has another {file} than {others},")


def test_nobody_is_blamed_without_a_majority(inventory):
    assert "No majority tells which" in disagreement(inventory, "encryption.json", ["a", "b"], "b")


def test_own_bindings_may_stand_in_for_the_node_authorizer(inventory):
    inventory.add("cp", {"apiserver_authorization_mode": "RBAC", "kube_allow_changes": "apiserver_authorization_mode"})
    assert inventory.check() == "cp"


def test_a_full_disk_under_etcd_is_named_before_any_change(inventory):
    inventory.add("cp", etcd_data_dir="/var/lib/etcd", etcd_disk_is_full=True)
    with pytest.raises(InvalidInput, match="cp: there is no space left for etcd: the disk of /var/lib/etcd has under"):
        inventory.check()
