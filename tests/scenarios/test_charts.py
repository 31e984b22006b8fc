"""Helm releases on a real cluster, and `kube_network: cilium` with a stand-in for its chart."""

import json

import pytest

from tests import charts, lab
from tests.leaks import assert_hidden

from .cluster import eventually, get, journals, kubectl, ready_nodes, sudo
from .playbooks import bootstrap, in_background, play

pytestmark = pytest.mark.extended

PASSWORD = "first-Xq7vTz"
# One node needs no routes, so a bridge with the node's range is a whole network.
_IPAM = {"type": "host-local", "subnet": "10.244.0.0/24"}
_CNI = {
    "cniVersion": "1.0.0",
    "name": "stand-in",
    "plugins": [{"type": "bridge", "bridge": "cilium_host", "isDefaultGateway": True, "ipMasq": True, "ipam": _IPAM}],
}


@pytest.fixture(scope="module", autouse=True)
def _hosts(tmp_path_factory):
    lab.fresh("cp1")
    variables = {
        "kube_network": "cilium",
        "network_cilium_chart": charts.cilium_stand_in(tmp_path_factory.mktemp("charts")),
        "network_cilium_values": {"standIn": {"cni": _CNI}},
        "network_cni_plugins": ["macvlan"],
    }
    inventory = {"all": {"vars": variables, "children": {"kube_node": {"hosts": {"cp1": {}}}}}}
    (lab.INVENTORY / "50-cilium.yml").write_text(json.dumps(inventory))


@pytest.fixture
def shop(tmp_path):
    def variables(timeout=120, **values):
        given = {"image": "lab/web:1", "password": PASSWORD, **values}
        entry = {"chart": charts.shop(tmp_path), "namespace": "shop", "values": given, "timeout": timeout}
        return {"addons_charts": {"shop": entry}}

    return variables


def history():
    return [entry["status"] for entry in json.loads(sudo("cp1", "helm", "history", "-n", "shop", "shop", "-o", "json"))]


def test_the_first_run_brings_up_the_network_and_a_release_that_needs_it(shop):
    first = bootstrap("-vvv", "--diff", **shop())
    assert ready_nodes() == ["cp1"]
    assert sudo("cp1", "ls", "/etc/cni/net.d").split() == ["05-cilium.conflist"]
    given = json.loads(get("-n", "kube-system", "configmap", "cilium-config")["data"]["values"])
    assert given["k8sServiceHost"] == lab.host("cp1").address
    assert get("-n", "shop", "deploy/shop")["status"]["readyReplicas"] == 1
    assert_hidden(first.output + journals(["cp1"]), PASSWORD)
    assert (bootstrap(**shop()).changed, history()) == ({}, ["deployed"])


def test_a_plugin_runs_where_only_its_folder_is_mounted():
    script = "mount -t tmpfs none /opt/boatyard && CNI_COMMAND=VERSION /opt/cni/bin/macvlan </dev/null"
    assert "supportedVersions" in sudo("cp1", "unshare", "--mount", "sh", "-c", script)


def test_status_lists_the_releases_and_their_drift(shop):
    report = play("boatyard.kube.status", **shop(greeting="ahoy")).words
    assert "kube-system/cilium deployed cilium 1.20.0 1" in report
    assert "Helm release shop/shop: its values differ in greeting" in report
    assert "No problems." in report


def test_an_upgrade_whose_image_is_missing_is_rolled_back(shop):
    failed = bootstrap(check=False, **shop(timeout=20, image="lab/absent:1"))
    assert not failed.ok
    assert "ImagePull" in failed.output
    assert "It was rolled back to revision 1" in failed.words
    assert get("-n", "shop", "deploy/shop")["spec"]["template"]["spec"]["containers"][0]["image"] == "lab/web:1"


def test_the_run_after_a_killed_one_leaves_nothing_pending(shop):
    with in_background("boatyard.kube.bootstrap", **shop(timeout=30, image="lab/absent:1")):
        eventually(lambda: history()[-1] == "pending-upgrade")
    bootstrap(**shop(greeting="ahoy"))
    assert (history()[-1], [status for status in history() if "pending" in status]) == ("deployed", [])
    assert get("-n", "shop", "configmap", "shop")["data"]["greeting"] == "ahoy"


def test_a_release_that_leaves_is_uninstalled_and_reset_takes_helm_and_the_plugins():
    bootstrap()
    assert kubectl("get", "-n", "shop", "deployments,secrets", "-o", "name") == ""
    assert sudo("cp1", "helm", "list", "-A", "-q").split() == ["cilium"]
    play("boatyard.kube.reset", reset_confirm=True)
    assert sudo("cp1", "find", "/opt/cni/bin", "/usr/local/bin", "-name", "helm", "-o", "-name", "macvlan") == ""
    assert sudo("cp1", "find", "/etc/cni", "/sys/class/net/", "-name", "*cilium*") == ""
