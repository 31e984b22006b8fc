"""What the status report makes of a cluster."""

from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._addons.charts.inspection import ReleaseStatus
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.space import Usage
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.drain import CORDONED
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.nodes import ANNOTATION
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status import report
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.findings import Cluster, Host
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.inspection import Etcd, Inspection, Unit
from ansible_collections.boatyard.kube.plugins.module_utils._pki.key_record import KeyState
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import SharedFiles

ETCD = Etcd(version="3.5.33", is_leader=True, members={"https://192.0.2.1:2380": "cp"})
SHOP = ReleaseStatus("a", "shop", "deployed", "web", "1.0.0", 3)


def node(name, *annotations, ready="True", **spec):
    labels = {"node-role.kubernetes.io/control-plane": ""}
    return {
        "metadata": {"name": name, "labels": labels, "annotations": dict.fromkeys(annotations, "{}")},
        "spec": spec,
        "status": {
            "conditions": [{"type": "Ready", "status": ready}],
            "addresses": [{"address": "192.0.2.9"}],
            "nodeInfo": {"kubeletVersion": "v1.34.3", "containerRuntimeVersion": "containerd://2.1.9"},
        },
    }


def certificate(days, authority=False, start="2028-01-01", last_third=True):
    dates = {"not_after": f"{2030 + days // 365}-01-01T00:00:00Z", "days_left": days}
    dates |= {"not_before": f"{start}T00:00:00Z", "last_third": last_third}
    return {"path": f"/{days}.crt", "field": "", "damaged": False, "authority": authority, **dates}


@pytest.fixture
def summary(inventory):
    def make(nodes=(), etcd=ETCD, certificates=(), pki=None, others=None, variables=None, releases=()):
        inventory.add("cp", {"kube_worker": True, **(variables or {})}, pki=pki)
        units = dict.fromkeys(("etcd", "kube-apiserver", "kubelet"), Unit())
        found = Inspection(units, etcd=etcd, nodes=[node("cp"), *nodes], helm_releases=list(releases))
        hosts = {"cp": Host("cp", inventory.host_states["cp"], found, list(certificates)), **(others or {})}
        return report.summary(Cluster(hosts, ["cp"]), report.StatusOptions())

    return make


def test_a_node_that_joined_by_itself_is_listed_and_is_no_fault(summary):
    found = summary([node("cloud")], certificates=[certificate(3000), certificate(40)])
    assert (found["ok"], found["nearest_expiry"]["path"]) == (True, "/40.crt")
    assert "cloud  Ready  1.34.3   containerd 2.1.9  (outside the inventory)" in report.lines(found)


@pytest.mark.parametrize(("days", "start"), [(29, "2029-12-02"), (0, "2029-12-31")])
def test_a_short_lived_certificate_is_a_problem_only_once_a_run_would_renew_it(summary, days, start):
    fresh = certificate(days, start=start, last_third=False)
    assert summary(certificates=[fresh])["problems"] == []
    assert len(summary(certificates=[{**fresh, "last_third": True}])["problems"]) == 1


def test_the_drift_of_addons_is_reported_once(summary):
    seen = Inspection({"kube-apiserver": Unit()}, addon_drift=["StorageClass local differs"])
    found = summary(others={name: Host(name, inspection=seen) for name in ("cp2", "cp3")})
    assert found["drift"] == ["addons: StorageClass local differs"]


def test_a_database_that_nears_its_quota_is_a_warning_first(summary):
    found = summary(etcd=replace(ETCD, usage=Usage(3 << 29, 1 << 29, 2 << 30)))
    text = "cp: etcd's database is at 75% of its quota of 2.0 GiB, and much of it is free space"
    assert (found["ok"], f"{text}; run boatyard.kube.defragment" in found["warnings"]) == (True, True)
    assert {"size": 3 << 29, "in_use": 1 << 29, "quota": 2 << 30}.items() <= found["etcd"]["cp"].items()
    assert "cp    leader  3.5.33   1.5 GiB  512.0 MiB  2.0 GiB  none" in report.lines(found)


def test_a_helm_release_is_listed(summary):
    found = summary(releases=[SHOP])
    assert (found["ok"], found["helm_releases"]["a/shop"]["revision"]) == (True, 3)
    assert ["a/shop", "deployed", "web", "1.0.0", "3"] in [line.split() for line in report.lines(found)]


def test_what_the_network_ignores_is_one_warning_and_no_fault(summary):
    text = "these restrict nothing: default/deny-all"
    seen = Inspection({"kube-apiserver": Unit()}, warnings=[text])
    found = summary(others={name: Host(name, inspection=seen) for name in ("cp2", "cp3")})
    assert (found["ok"], found["warnings"].count(text)) == (True, 1)
    lines = report.lines(found)
    assert lines.index("WARNINGS") < lines.index(f"- {text}") < lines.index("No problems.")


def test_a_short_lived_certificate_hides_no_other(summary):
    fresh = {**certificate(0, start="2029-12-30", last_third=False), "not_after": "2029-12-31T00:00:00Z"}
    (problem,) = summary(certificates=[fresh, certificate(20)])["problems"]
    assert "/20.crt expires" in problem


@pytest.mark.parametrize("others", [{"w": Host("w")}, {"192.0.2.9": Host("192.0.2.9")}])
def test_a_node_of_a_host_outside_the_limit_is_not_reported_as_unknown(summary, others):
    assert summary([node("w", ANNOTATION)], others=others)["ok"]


@pytest.mark.parametrize(
    ("given", "kind", "expected"),
    [
        ({"nodes": [node("w", ready="Unknown")]}, "problems", "node w: not Ready"),
        ({"nodes": [node("w", CORDONED)]}, "problems", "node w: still cordoned"),
        ({"etcd": replace(ETCD, alarms=["NOSPACE"])}, "problems", "cp: etcd has the alarm NOSPACE"),
        ({"etcd": replace(ETCD, usage=Usage(90, 85, 100))}, "problems", "at 90% of its quota of 100 B; delete objects"),
        ({"etcd": replace(ETCD, is_leader=False)}, "problems", "etcd has no leader"),
        ({"certificates": [certificate(29)]}, "problems", "expires on 2030-01-01; run boatyard.kube.certificates"),
        ({"certificates": [certificate(-1, True)]}, "problems", "expired on 2029-01-01; run boatyard.kube.rotate_ca"),
        ({"certificates": [certificate(29, last_third=False)]}, "problems", "with certificates_renew=all"),
        ({"certificates": [certificate(9), certificate(9, True)]}, "problems", "run boatyard.kube.rotate_ca"),
        ({"certificates": [{"path": "/a", "damaged": True}]}, "problems", "/a is damaged"),
        ({"pki": SharedFiles(serial=1, phase="trust")}, "problems", "rotation is in its phase trust"),
        ({"pki": SharedFiles(key_state=KeyState(2, "switch"))}, "problems", "encryption key is in its phase switch"),
        ({"nodes": [node("w", ANNOTATION)]}, "drift", "node w: built from the inventory, but no longer in it"),
        ({"etcd": replace(ETCD, members={**ETCD.members, "https://a": "old"})}, "drift", "member old at https://a"),
        ({"variables": {"kubelet_labels": {"disk": "ssd"}}}, "drift", "cp: its node's labels differ: disk"),
        ({"variables": {"kubelet_taints": ["gpu=1:NoSchedule"]}}, "drift", "cp: its node's taints differ"),
        ({"releases": [replace(SHOP, problems=["it is failed"])]}, "problems", "Helm release a/shop: it is failed"),
        ({"releases": [replace(SHOP, drift=["it has left"])]}, "drift", "Helm release a/shop: it has left"),
        ({"others": {"w": Host("w", inspection=Inspection())}}, "drift", "w: not built"),
    ],
)
def test_each_fault_is_one_line(summary, given, kind, expected):
    found = summary(**given)
    [line] = found["problems"] + found["drift"]
    assert (found["ok"], found[kind]) == (False, [line])
    assert expected in line
    assert f"- {line}" in report.lines(found)
