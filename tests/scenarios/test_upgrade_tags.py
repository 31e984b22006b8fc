"""The control plane is upgraded in one run, and the nodes in a later one."""

import json

import pytest

from tests import lab

from .cluster import HOSTS, invocations, kubectl, restarted
from .host_files import files
from .playbooks import play
from .upgrading import (
    OLD,
    STATUS,
    UPGRADE,
    assert_one_snapshot_that_restores,
    assert_upgraded_with_no_failed_request,
    build_old_cluster,
    cordoned,
    kubelets,
)

pytestmark = pytest.mark.extended

CONTROL_PLANE = {("cp1", unit) for unit in ("kube-apiserver", "kube-controller-manager", "kube-scheduler")}


@pytest.fixture(scope="module", autouse=True)
def first_pollers():
    return build_old_cluster()


def test_the_nodes_cannot_go_first():
    before, written = invocations(), files()
    for arguments in ("--tags=nodes", "--skip-tags=control_plane"):
        run = play(UPGRADE, arguments, check=False)
        assert (run.ok, "cp1: its control plane or etcd must be upgraded before the nodes" in run.words) == (
            False,
            True,
        )
    assert (restarted(before), files()) == (set(), written)


def test_the_control_plane_alone_leaves_the_nodes_as_they_are():
    before = invocations()
    play(UPGRADE, "--tags=control_plane")
    assert json.loads(kubectl("get", "--raw", "/version"))["gitVersion"].startswith(f"v{lab.KUBE_VERSION}")
    assert restarted(before) - {("cp1", "etcd")} == CONTROL_PLANE
    assert (kubelets(), cordoned()) == (dict.fromkeys(HOSTS, OLD["kube_version"]), [])
    assert_one_snapshot_that_restores()


def test_the_nodes_follow_and_nothing_is_left(first_pollers):
    before = invocations()
    play(UPGRADE, "--tags=nodes")
    assert restarted(before) & {*CONTROL_PLANE, ("cp1", "etcd")} == set()
    assert_upgraded_with_no_failed_request(first_pollers)
    assert cordoned() == []
    assert "No drift" in play(STATUS, status_strict=True).output
