import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import read_options
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet import node
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.spec import Placement, Request, render


def spec(**options):
    problems = Problems()
    request = read_options(Request, {"version": "1.34.3", **options}, problems)
    problems.raise_if_any()
    return render(request, Placement())


def test_it_is_secure_by_default():
    config = spec()["config"]
    assert config["authentication"]["anonymous"] == {"enabled": False}
    assert config["authorization"] == {"mode": "Webhook"}


def test_the_node_name_follows_talos():
    rendered = spec(hostname="_My_Host!.Example.org.")
    assert rendered["expectedNodename"] == "my-host.example.org"
    assert "--hostname-override=my-host.example.org" in rendered["args"]
    assert spec(hostname="a", extra_args={"hostname-override": "b"})["expectedNodename"] == ""


@pytest.mark.parametrize(
    "taints", ["a=b:NoSchedule", {"a": "b:NoSchedule"}, [{"key": "a", "value": "b", "effect": "NoSchedule"}]]
)
def test_each_way_to_write_a_taint(taints):
    assert spec(taints=taints)["config"]["registerWithTaints"] == [{"key": "a", "value": "b", "effect": "NoSchedule"}]


def test_labels_that_would_stop_the_kubelet_stay_out_of_its_flags():
    labels = {"node-role.kubernetes.io/gpu": "", "topology.kubernetes.io/zone": "a", "team": True}
    assert "--node-labels=team=true,topology.kubernetes.io/zone=a" in spec(labels=labels)["args"]


def test_all_that_is_denied_comes_in_one_message():
    with pytest.raises(InvalidInput) as error:
        spec(extra_args={"--kubeconfig": "x", "anonymous-auth": True}, extra_config={"port": 1})
    assert len(error.value.problems) == 3


@pytest.mark.parametrize(
    ("subnets", "selected"),
    [
        (["0.0.0.0/0", "::/0"], ["192.0.2.1", "fd00::1"]),
        (["198.51.100.0/24", "0.0.0.0/0"], ["198.51.100.1"]),
        (["0.0.0.0/0", "!192.0.2.1"], ["198.51.100.1"]),
        (["!192.0.2.1"], []),
    ],
)
def test_address_selection(subnets, selected):
    candidates = ["10.244.0.1", "192.0.2.1", "198.51.100.1", "fd00::1"]
    never = [node.read_subnet("10.244.0.0/16")[1]]
    assert node.select_addresses(candidates, [node.read_subnet(subnet) for subnet in subnets], never) == selected
