"""What a drain evicts, and what it says when it cannot. The scenario `upgrade` drains a real cluster."""

import json

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Unreachable
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import drain
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.nodes import ANNOTATION


def pod(name, owner="ReplicaSet", phase="Running", **metadata):
    owners = [{"kind": owner, "controller": True}] if owner else []
    names = {"name": name, "uid": name, "namespace": "shop", "labels": {"app": name}}
    return {"metadata": {**names, "ownerReferences": owners, **metadata}, "status": {"phase": phase}}


class Api:
    """One node. A pod named `held` has a budget that allows nothing."""

    reads_until_taint = 0

    def __init__(self, *pods, ready="True", unschedulable=False):
        self.pods, self.evicted, self.alive = list(pods), [], ready == "True"
        status = {"conditions": [{"type": "Ready", "status": ready}]}
        self.node = {"metadata": {"annotations": {}}, "spec": {"unschedulable": unschedulable}, "status": status}

    def get(self, path):
        if self.cordoned and self.reads_until_taint == 0:
            self.node["spec"]["taints"] = [{"key": "node.kubernetes.io/unschedulable"}]
        self.reads_until_taint -= self.cordoned
        return self.node if path.endswith("/n") else None

    def items(self, path, query=None):
        if path.endswith("/pods"):
            return list(self.pods)
        status = {"desiredHealthy": 2, "currentHealthy": 2}
        return [
            {**pod(app), "spec": {"selector": {"matchLabels": {"app": app}}}, "status": status} for app in ("held", "x")
        ]

    def patch(self, path, kind, body):
        self.node["spec"].update(body["spec"])
        merged = self.node["metadata"]["annotations"] | body["metadata"]["annotations"]
        self.node["metadata"]["annotations"] = {key: value for key, value in merged.items() if value}

    def call(self, method, path, body):
        [found] = [item for item in self.pods if item["metadata"]["name"] == body["metadata"]["name"]]
        if found["metadata"]["name"] == "held":
            raise Unreachable("Cannot evict pod as it would violate the pod's disruption budget.")
        self.evicted.append(found["metadata"]["name"])
        found["metadata"]["deletionTimestamp"] = "now"
        if self.alive:
            self.pods.remove(found)

    @property
    def cordoned(self):
        return bool(self.node["spec"]["unschedulable"])


def run(api, timeout=5, check_mode=False, node="n", **options):
    changes = Changes(check_mode)
    drain.drain(api, node, timeout, changes, **options)
    return changes.actions


def test_it_spares_daemon_sets_mirror_pods_and_ended_ones_and_a_rerun_does_nothing():
    mirror = pod("static", "Node", annotations={"kubernetes.io/config.mirror": "x"})
    api = Api(pod("web"), pod("agent", "DaemonSet"), mirror, pod("done", "", "Succeeded"))
    assert run(api, check_mode=True) == ["cordon n", "evict from n: shop/web"]
    assert (api.evicted, api.cordoned) == ([], False)
    assert run(api) == ["cordon n", "evict from n: shop/web"]
    assert (api.evicted, api.cordoned) == (["web"], True)
    assert run(api) == run(api, node="absent") == []


def test_nothing_is_evicted_until_the_controller_manager_has_answered_the_cordon():
    api = Api(pod("web"))
    api.reads_until_taint, evict = 2, api.call
    api.call = lambda *request, **body: api.node["spec"]["taints"] and evict(*request, **body)
    run(api)
    assert api.evicted == ["web"]


def test_a_pod_without_a_controller_is_refused_before_the_cordon():
    api = Api(pod("bare", ""))
    with pytest.raises(Failure, match="shop/bare"):
        run(api)
    assert not api.cordoned
    run(api, force=True)
    assert api.evicted == ["bare"]


def test_a_timeout_names_the_pod_and_only_its_budget():
    api = Api(pod("held"), pod("web"))
    with pytest.raises(Failure, match=r"pod shop/held is held by PodDisruptionBudget shop/held \(needs 2 .* has 2\): "):
        run(api, timeout=0)
    assert api.evicted == ["web"]


def test_the_pods_of_a_dead_node_are_not_waited_for():
    api = Api(pod("web"), ready="Unknown")
    run(api)
    assert (api.evicted, run(api)) == (["web"], [])


def test_a_node_that_is_found_dead_only_during_the_drain_is_not_waited_for():
    api = Api(pod("web"))
    api.alive, evict = False, api.call

    def evict_and_notice(*request, **body):
        evict(*request, **body)
        api.node["status"]["conditions"][0]["status"] = "Unknown"

    api.call = evict_and_notice
    run(api)
    assert api.evicted == ["web"]


@pytest.mark.parametrize(("by_hand", "by_inventory"), [(False, False), (True, False), (False, True)])
def test_only_our_own_cordon_is_lifted(by_hand, by_inventory):
    api = Api(unschedulable=by_hand)
    run(api)
    api.node["metadata"]["annotations"][ANNOTATION] = json.dumps({"unschedulable": by_inventory})
    drain.uncordon(api, "n", Changes(check_mode=True))
    assert api.cordoned
    drain.uncordon(api, "n", Changes(check_mode=False))
    assert (api.cordoned, drain.is_cordoned_by_us(api.node)) == (by_hand or by_inventory, False)


@pytest.mark.parametrize(
    ("key", "operator", "expected"),
    [
        *(("app", "In", True), ("app", "NotIn", False), ("app", "Exists", True), ("app", "DoesNotExist", False)),
        *(("tier", "In", False), ("tier", "NotIn", True), ("tier", "Exists", False), ("tier", "DoesNotExist", True)),
    ],
)
def test_selectors(key, operator, expected):
    selector = {"matchExpressions": [{"key": key, "operator": operator, "values": ["web"]}]}
    assert drain.selects(selector, {"app": "web"}) == expected
