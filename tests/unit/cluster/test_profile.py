"""What `kube_profile: cis` plans. The scenarios read the benchmark's conditions off real hosts."""

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import flags
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan, registry
from ansible_collections.boatyard.kube.plugins.module_utils._components import pki
from ansible_collections.boatyard.kube.plugins.module_utils._host import units

CIS = {"kube_profile": "cis"}


def owners(context):
    issued = {f"/etc/kubernetes/pki/{item.name}.key": item.owner for item in plan.certificates(context) if item.owner}
    return {
        **issued,
        **{f"/etc/kubernetes/pki/{name}": owner for name, owner in pki.shared_options(context)["owners"].items()},
    }


@pytest.mark.parametrize("more", [{"kube_api_vip": "192.0.2.200"}, {"controller_manager_enabled": False}])
def test_a_running_units_keys_become_roots_only_when_it_reads_copies(inventory, more):
    running = inventory.add("cp", {**CIS, **more}, components=["etcd", "kube-apiserver"])
    components = [component for component in registry.components(running) if component.key_owners]
    assert {key for component in components for key in component.key_owners} == owners(running).keys()
    records = {component.name: component.records for component in components}
    assert owners(inventory.add("cp", CIS, components=list(records), records=records)) == {}
    assert owners(inventory.add("cp", CIS)) == {}
    assert owners(inventory.add("cp", more, components=list(records), records=records)) == owners(running)


def test_a_unit_reads_copies_and_restarts_when_their_sources_change(inventory):
    for component in registry.components(inventory.add("cp", CIS)):
        if component.key_owners:
            unit = component.files[0].content
            values = [arg.partition("=")[2] for arg in units.command_in(unit)]
            assert not [value for value in values if value.endswith((".key", ".conf")) and value.startswith("/etc/")]
            sources = {units.source_of(unit, value) for value in values if value.startswith("/run/")}
            assert sources
            assert sources <= set(component.inputs)
        if component.name == "kube-apiserver":
            encryption = flags.value_of("encryption-provider-config", units.command_in(unit))
            assert units.source_of(unit, encryption) == "/etc/kubernetes/pki/encryption.json"


@pytest.mark.parametrize(
    ("variables", "undone"),
    [
        ({"apiserver_token_auth_file": "/etc/a"}, "1.2.2 (--token-auth-file of kube-apiserver)"),
        ({"apiserver_authorization_mode": "Node,AlwaysAllow"}, "1.2.8 (the authorizer RBAC)"),
        ({"apiserver_extra_args": "audit-log-maxage=7"}, "1.2.17"),
        ({"apiserver_extra_args": "admission-control-config-file=/etc/a"}, "the Pod Security defaults"),
        ({"scheduler_bind_address": "0.0.0.0"}, "1.4.2"),
        ({"scheduler_config": {"enableProfiling": True}}, "1.4.1"),
        ({"etcd_extra_args": "client-cert-auth=false"}, "2.2"),
        ({"kubelet_extra_args": "make-iptables-util-chains=false"}, "4.2.6"),
        ({"pki_certificates": [{"name": "a", "common_name": "a", "owner": "etcd"}]}, "1.1.19"),
    ],
)
def test_a_variable_that_undoes_a_check_is_named(inventory, variables, undone):
    def warnings(given):
        inventory.add("cp", given)
        return " ".join(line for line in inventory.host_states["cp"].warnings if "kube_profile" in line)

    assert undone in warnings({**CIS, **variables})
    assert warnings(variables) == warnings(CIS) == warnings({**CIS, "kube_metrics_address": "node"}) == ""


def test_members_that_read_copies_keep_their_type_of_key(inventory):
    inventory.variables = {"kube_control_plane_hosts": ["cp", "b", "c"]}
    records = {component.name: component.records for component in registry.components(inventory.add("cp", CIS))}
    inventory.add("cp", {"pki_key_algorithm": "rsa-2048"}, components=["etcd"], records=records)
    (problem,) = inventory.host_states["cp"].problems
    assert "pki_key_algorithm: etcd runs on copies of ecdsa-p256 keys" in problem


def test_a_file_of_the_users_may_not_name_a_key_that_becomes_roots(inventory):
    entry = {"dest": "/etc/a", "content": "client-key: /etc/kubernetes/pki/apiserver.key", "read_by": "apiserver"}
    inventory.add("cp", {**CIS, "host_files": [entry]})
    (problem,) = inventory.host_states["cp"].problems
    assert "only root may read" in problem
