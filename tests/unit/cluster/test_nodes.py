from ansible_collections.boatyard.kube.plugins.module_utils._agents import route_controller
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import peers
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.nodes import Node, patch_for
from hypothesis import given
from hypothesis import strategies as st

NODES = st.builds(
    Node,
    st.just("n"),
    st.dictionaries(st.sampled_from("abc"), st.sampled_from(["", "1"])),
    st.lists(st.sampled_from([{"key": key, "effect": "NoSchedule"} for key in "abc"]), unique_by=str),
    st.booleans(),
)


def merge(target, patch):
    merged = dict(target)
    for key, value in patch.items():
        merged[key] = merge(target.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in merged.items() if value is not None}


@given(st.lists(NODES, min_size=1, max_size=4))
def test_a_node_follows_the_inventory_and_keeps_what_others_set(history):
    theirs = {"key": "theirs", "effect": "NoExecute"}
    found = {"metadata": {"labels": {"theirs": "x"}}, "spec": {"taints": [theirs]}}
    for node in history:
        found = merge(found, patch_for(node, found))
        assert found["metadata"]["labels"] == {"theirs": "x", **node.labels}
        assert sorted(map(str, found["spec"]["taints"])) == sorted(map(str, [theirs, *node.taints]))
        assert found["spec"].get("unschedulable", False) == node.unschedulable
        assert patch_for(node, found) == {}


def test_a_node_cannot_put_commands_into_its_address():
    addresses = [{"type": "InternalIP", "address": ip} for ip in ("1.1.1.1\nroute flush", "fd00::1%a\nb", "192.0.2.1")]
    node = {"spec": {"podCIDRs": ["10.244.1.0/24", "fd00:1::/64"]}, "status": {"addresses": addresses}}
    assert peers.routes_of(node) == {"10.244.1.0/24": "192.0.2.1", "fd00:1::/64": ""}


def test_only_routes_that_differ_are_touched():
    route = route_controller.Route
    present = {"10.0.1.0/24": route("a"), "10.0.2.0/24": route("b"), "10.0.3.0/24": route("c")}
    wanted = {"10.0.1.0/24": route("a"), "10.0.2.0/24": route("new"), "10.0.4.0/24": route("")}
    assert route_controller.route_commands(wanted, present) == [
        "route del 10.0.3.0/24 proto 177",
        "route replace 10.0.2.0/24 via new proto 177",
    ]
