"""When an upgrade may start, and what it decides to do."""

from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import read_options
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.drain import CORDONED
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.inspection import Etcd, Inspection, Unit
from ansible_collections.boatyard.kube.plugins.module_utils._operations.upgrade import checks
from ansible_collections.boatyard.kube.plugins.module_utils._operations.upgrade.checks import UpgradeOptions

OLD, NEW = "1.33.4", "1.34.3"


def unit(now=OLD, wanted=NEW, part="kubernetes", **more):
    return Unit(releases={part: now}, planned={part: wanted}, **more)


def node(name, kubelet=OLD, ready="True", annotations=()):
    return {
        "metadata": {"name": name, "annotations": dict.fromkeys(annotations, "true")},
        "status": {"conditions": [{"type": "Ready", "status": ready}], "nodeInfo": {"kubeletVersion": f"v{kubelet}"}},
    }


def control_plane(*nodes, api=None, etcd=None, **more):
    units = {"kube-apiserver": api or unit(), "etcd": etcd or unit("3.5.33", "3.5.33", "etcd"), "kubelet": unit()}
    return replace(Inspection(units, nodes=list(nodes)), **more)


def worker(**units):
    return Inspection({"kubelet": unit(), **units})


def refusals(play_hosts=None, ignore_health=False, rotating=False, nodes_only=False, **inspections):
    names = {host: host for host in inspections}
    upgrade = checks.Upgrade(version(NEW), inspections, play_hosts or list(inspections), ["cp"], names, rotating)
    try:
        checks.check(upgrade, ignore_health, nodes_only)
    except InvalidInput as error:
        return "\n".join(error.problems)
    return ""


@pytest.mark.parametrize(
    ("program", "now", "wanted", "reason"),
    [
        ("kube-apiserver", "1.33.4", "1.34.0", ""),
        ("kube-apiserver", "1.33.9", "1.33.10", ""),
        ("kube-apiserver", "1.34.0-rc.1", "1.34.0", ""),
        ("kube-apiserver", "1.34.0", "1.34.0-rc.1", "downgrade"),
        ("kube-apiserver", "1.34.3", "1.34.2", "downgrade"),
        ("kube-scheduler", "1.32.3", "1.34.3", "go to 1.33 before"),
        ("kube-apiserver", "1.34.3", "2.0.0", "one minor version"),
        ("kubelet", "1.31.4", "1.34.3", ""),
        ("kubelet", "1.34.3", "1.33.9", "downgrade"),
        ("etcd", "3.5.26", "3.6.14", ""),
        ("etcd", "3.5.16", "3.5.33", ""),
        ("etcd", "3.5.16", "3.6.14", "first upgrade with etcd_version at 3.5.26"),
        ("etcd", "3.5.33", "3.7.0", "go to 3.6 before"),
    ],
)
def test_which_version_changes_are_refused(program, now, wanted, reason):
    found = checks.why_not_upgradable(program, version(now), version(wanted))
    assert reason in found if reason else found == ""


def test_an_api_server_serves_nodes_up_to_three_minor_versions_behind():
    api = version(NEW)
    served = [minor for minor in range(28, 38) if not checks.why_not_servable("kubelet", version(f"1.{minor}.9"), api)]
    assert served == [31, 32, 33, 34]


def test_nodes_outside_the_inventory_count_for_skew_but_not_for_health():
    assert refusals(cp=control_plane(node("cloud", "1.31.2-eks-1", "Unknown"), node("virtual", "unknown"))) == ""
    assert "node cloud: kubelet 1.30.2 is over 3" in refusals(cp=control_plane(node("cloud", "1.30.2")))
    assert "w: kube-proxy 1.30.2 is over 3" in refusals(cp=control_plane(), w=worker(**{"kube-proxy": unit("1.30.2")}))


def test_workers_can_go_alone_only_after_the_control_plane():
    assert "cp: its API server or etcd must be upgraded first" in refusals(["w"], cp=control_plane(), w=worker())
    assert refusals(["w"], cp=control_plane(api=unit(NEW)), w=worker()) == ""
    assert "cp: it cannot be reached" in refusals(["w"], w=worker())


def test_an_empty_host_and_a_rotation_are_refused_together():
    found = refusals(rotating=True, cp=control_plane(), w=Inspection(missing=["kubelet"]))
    assert "w: it is not built" in found
    assert "rotation is in progress" in found


@pytest.mark.parametrize(
    ("cp", "w", "reason"),
    [
        (control_plane(), worker(containerd=Unit("is stopped")), "w: containerd is stopped"),
        (control_plane(node("w", ready="False")), worker(), "w: its node is not Ready"),
        (replace(control_plane(), etcd=Etcd(alarms=["NOSPACE"])), worker(), "alarm NOSPACE"),
        (replace(control_plane(), etcd=Etcd("no quorum")), worker(), "cp: no quorum"),
        (replace(control_plane(), etcd=Etcd(learners=["https://a"])), worker(), "has not finished joining"),
    ],
)
def test_an_unhealthy_cluster_is_refused_unless_that_is_waived(cp, w, reason):
    assert reason in refusals(cp=cp, w=w)
    assert refusals(ignore_health=True, cp=cp, w=w) == ""


def test_what_a_killed_run_left_does_not_stop_the_next():
    cut = unit(trouble="is stopped", unfinished=True)
    assert refusals(cp=control_plane(node("w", ready="Unknown")), w=worker(kubelet=cut)) == ""
    assert refusals(cp=control_plane(node("w", ready="False", annotations=[CORDONED])), w=worker()) == ""
    assert refusals(cp=control_plane(api=cut, api_error="refused"), w=worker(routes=Unit("waits"))) == ""


def test_a_snapshot_is_due_only_before_etcd_or_the_api_servers_are_upgraded():
    def label(*apis, etcd=None):
        return checks.snapshot_label({str(i): control_plane(api=api, etcd=etcd) for i, api in enumerate(apis)})

    assert label(unit(), unit()) == "kubernetes-1.33.4-etcd-3.5.33"
    assert label(unit(NEW), etcd=unit("3.5.33", "3.6.14", "etcd")) == "kubernetes-1.34.3-etcd-3.5.33"
    assert label(unit(NEW), unit()) == label(unit(unfinished=True)) == label(unit(NEW)) == ""


def test_only_a_new_kubelet_or_runtime_calls_for_a_drain():
    same = unit(NEW, drift=["/var/lib/kubelet/config.yaml"])
    assert checks.disturbs_pods(worker())
    assert checks.disturbs_pods(worker(kubelet=same, containerd=unit("1.1.15", "1.4.3", "runc")))
    assert not checks.disturbs_pods(worker(kubelet=same, **{"kube-proxy": unit()}))


@pytest.mark.parametrize(
    ("batch", "valid"),
    [(2, True), ("10", True), ("25%", True), ("100%", True), (0, False), ("0%", False), ("all", False), (True, False)],
)
def test_batches(batch, valid):
    problems = Problems()
    read_options(UpgradeOptions, {"batch": batch}, problems)
    assert (not problems.found) == valid


def test_the_nodes_alone_wait_for_the_whole_control_plane():
    new = unit(NEW)
    assert refusals(nodes_only=True, cp=control_plane(api=new), w=worker()) == ""
    for behind in (
        control_plane(),
        control_plane(api=replace(new, unfinished=True)),
        control_plane(api=new, etcd=unit("3.5.26", "3.5.33", "etcd")),
        Inspection({"kube-apiserver": new, "kube-scheduler": unit()}),
    ):
        assert "run --tags control_plane first" in refusals(nodes_only=True, ignore_health=True, cp=behind, w=worker())
