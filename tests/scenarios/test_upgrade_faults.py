"""An upgrade is refused, predicted, killed and held up before it ends. `status` reports before and after."""

import json

import pytest

from tests import lab

from .cluster import get, invocations, kubectl, restarted, sudo
from .host_files import files
from .playbooks import bootstrap, killed, play
from .upgrading import (
    ANCIENT,
    OLD,
    STATUS,
    UPGRADE,
    assert_one_snapshot_that_restores,
    assert_upgraded_with_no_failed_request,
    build_old_cluster,
    cordoned,
    kubelets,
    snapshots,
)

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module", autouse=True)
def first_pollers():
    return build_old_cluster()


def budget(least):
    kubectl("patch", "pdb", "web", "-p", json.dumps({"spec": {"minAvailable": least}}))


def test_status_of_a_sound_cluster_passes_and_another_version_is_drift():
    before = files()
    sound = play(STATUS, status_strict=True, **OLD)
    for expected in ("No problems.", "No drift", "leader", "Members: cp1", "Nearest certificate expiry: 20"):
        assert expected in sound.output
    behind = play(STATUS, check=False, status_strict="yes")
    assert not behind.ok
    assert f"cp1, node1, node2: kubelet is at 1.33.4, and the inventory has {lab.KUBE_VERSION}" in behind.output
    assert files() == before


def test_what_is_unsafe_is_refused_with_nothing_restarted():
    before = invocations()
    assert "the playbook boatyard.kube.upgrade changes the version" in bootstrap(check=False).output
    assert "go to 1.34 before 1.35.0" in play(UPGRADE, check=False, kube_version="1.35.0").output
    assert "widen --limit" in play(UPGRADE, "--limit", "node1", check=False).output

    kubectl("run", "bare", "--image=lab/web:1", '--overrides={"spec": {"nodeName": "node2"}}')
    assert "no controller would start again: default/bare" in play(UPGRADE, check=False).output
    kubectl("delete", "pod", "bare", "--now")

    removed = play(UPGRADE, check=False, proxy_feature_gates={"PodDisruptionConditions": True})
    assert "unrecognized feature gate: PodDisruptionConditions" in removed.output
    assert (restarted(before), snapshots(), cordoned()) == (set(), [], [])


def test_check_mode_tells_what_would_happen_and_does_none_of_it():
    before, written = invocations(), files()
    run = play(UPGRADE, "--check", "--diff", upgrade_batch="100%")
    assert run.output.count("PLAY [Upgrade a batch of workers]") == 1
    for expected in ("save a snapshot", "restart kube-apiserver.service", "cordon node2", f"remove {ANCIENT}"):
        assert expected in run.output
    assert (restarted(before), cordoned(), files()) == (set(), [], written)


def test_a_killed_run_is_taken_up_by_the_next():
    killed(UPGRADE, "Write the users' kubeconfigs, and grant their rights")
    taken = snapshots()
    assert_one_snapshot_that_restores()

    play(UPGRADE, "--limit", "cp1")
    assert kubelets() == {"cp1": lab.KUBE_VERSION, "node1": "1.33.4", "node2": "1.33.4"}
    assert (cordoned(), snapshots()) == ([], taken)


def test_a_budget_that_allows_nothing_stops_the_run():
    budget(2)
    before, held = invocations(), min(pod["spec"]["nodeName"] for pod in get("pods", "-l", "app=web")["items"])
    run = play(UPGRADE, "--limit", held, check=False, upgrade_drain_timeout="2s")
    assert "is held by PodDisruptionBudget default/web (needs 2 healthy pods, has 2)" in run.output
    assert (run.ok, cordoned(), restarted(before)) == (False, [held], set())


def test_the_rerun_finishes_and_the_service_has_answered_throughout(first_pollers):
    budget(1)
    taken = snapshots()
    kubectl("cordon", "cp1")
    play(UPGRADE)
    assert cordoned() == ["cp1"], "an operator's own cordon stays"
    assert snapshots() == taken
    assert_upgraded_with_no_failed_request(first_pollers)


def test_with_nothing_to_do_nothing_changes():
    before, pods = invocations(), kubectl("get", "pods", "-A", "-o", "name", "-l", "app")
    assert play(UPGRADE).changed == {}
    assert restarted(before) == set()
    assert kubectl("get", "pods", "-A", "-o", "name", "-l", "app") == pods
    assert "would be a downgrade" in play(UPGRADE, check=False, **OLD).output


def test_status_reports_a_stopped_unit_and_drift_and_upgrade_refuses_to_start():
    sudo("node1", "systemctl", "stop", "kube-proxy")
    sudo("node2", "tee", "-a", "/etc/containerd/config.toml", input="# By hand.\n")
    kubectl("label", "node", "cp1", "node-role.kubernetes.io/control-plane-")
    report = play(STATUS).output
    assert "- node1: kube-proxy is stopped" in report
    assert "- node2: containerd differs: /etc/containerd/config.toml" in report
    assert "- cp1: its node's labels differ: node-role.kubernetes.io/control-plane" in report
    assert "node1: kube-proxy is stopped. Mend that first" in play(UPGRADE, check=False).output


def test_status_works_without_an_api_server_a_host_or_a_valid_inventory():
    sudo("cp1", "systemctl", "stop", "etcd", "kube-apiserver", "--no-block")
    lab.poweroff("node2")
    report = play(STATUS, kube_pod_cidrs="nonsense").output
    for expected in ("cp1: etcd ", "no API server answers", "node2: it cannot be read", "would refuse: kube_pod_cidrs"):
        assert expected in report
    assert "- node1: kube-proxy is stopped" in report
