"""One mistake hides no other, and a mistake that many hosts share is reported once."""

import itertools

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput

# Each of these is well-formed, so that only planning refuses it.
MISTAKES = {
    "kube_node_subnets": "10.9.0.0/16",
    "apiserver_audit_policy": "missing.yml",
    "apiserver_authorization_policy": {"a": "b"},
    "apiserver_webhook_config": "/etc/hook",
    "kubelet_image": "registry.example/kubelet:latest",
    "kubelet_extra_config": {"nope": 1},
    "credential_provider_providers": "nope",
    "pki_cfssl_url": "https://ca.example",
}


def problems_of(inventory, *names):
    inventory.host_states.clear()
    inventory.add("cp", {name: MISTAKES[name] for name in names})
    return inventory.host_states["cp"].problems


def refusals(inventory):
    with pytest.raises(InvalidInput) as refusal:
        inventory.check()
    return list(refusal.value.problems)


@pytest.mark.parametrize("names", [*itertools.combinations(MISTAKES, 2), tuple(MISTAKES)], ids="+".join)
def test_mistakes_together_give_the_problems_that_each_gives_alone(inventory, names):
    alone = [problem for name in names for problem in problems_of(inventory, name)]
    assert len(alone) == len(names)
    assert sorted(problems_of(inventory, *names)) == sorted(alone)


def test_a_default_that_stands_in_for_a_mistake_is_not_blamed(inventory):
    variables = {"apiserver_authorization_mode": "Node,RBAC,ABAC,Webhook", "apiserver_webhook_config": "/etc/hook"}
    inventory.add("cp", variables)
    assert refusals(inventory) == [
        "cp: apiserver_authorization_policy and ABAC in apiserver_authorization_mode need each other"
    ]


def test_hosts_with_problems_must_still_agree_on_their_other_variables(inventory):
    inventory.add("cp", {"proxy_mode": "fast", "kube_network": "nope"})
    inventory.add("node", {"proxy_mode": "fast", "kube_network": "none", "kube_domain": "other.local"})
    disagreements = [problem for problem in refusals(inventory) if "must be the same" in problem]
    assert [problem.partition(":")[0] for problem in disagreements] == ["kube_domain"]


def test_a_problem_that_names_each_hosts_address_or_clock_is_reported_once(inventory):
    for number, name in enumerate(("cp", "node1", "node2")):
        inventory.add(name, {"kubelet_node_ips": "10.0.0.1"}, skew=300 + number)
    address, clock = refusals(inventory)
    assert address == (
        "cp: kubelet_node_ips: 10.0.0.1 is not among this host's addresses (192.0.2.1) (likewise on node1, node2)"
    )
    assert clock.startswith("cp: the clock is 300 s ahead")
    assert clock.endswith("(likewise on node1, node2)")


def test_different_mistakes_in_one_variable_are_reported_apart(inventory):
    inventory.add("cp", {"kubelet_node_ips": "10.0.0.1"})
    inventory.add("node", {"kubelet_node_ips": "10.0.0.2"})
    assert [problem.split()[:3:2] for problem in refusals(inventory)] == [["cp:", "10.0.0.1"], ["node:", "10.0.0.2"]]
