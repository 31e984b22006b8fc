"""Each tag of bootstrap applies its own part of a change that touches all parts, and leaves a cluster that works."""

import pytest

from tests import lab

from . import saved_clusters
from .cluster import HOSTS, get, invocations, restarted, sudo
from .playbooks import bootstrap

pytestmark = pytest.mark.extended

CHANGE = {
    "addons_coredns_replicas": 3,
    "scheduler_verbosity": 3,
    "proxy_verbosity": 3,
    "host_sysctls": {"net.core.somaxconn": "777"},
}


def replicas():
    return get("deployment", "coredns", "-n", "kube-system")["spec"]["replicas"]


def test_tags_are_refused_on_empty_hosts():
    lab.fresh("cp1")
    for tag in ("control_plane", "addons"):
        run = bootstrap("--tags", tag, check=False)
        assert (run.ok, run.changed) == (False, {})
        assert "needs a cluster that is built" in run.words


@pytest.fixture(scope="module")
def _cluster():
    saved_clusters.start(saved_clusters.TwoWorkers)


@pytest.mark.usefixtures("_cluster")
@pytest.mark.parametrize("tag", ["control_plane", "nodes", "addons", "kubeconfig"])
def test_skipping_a_tag_is_refused(tag):
    run = bootstrap("--skip-tags", tag, check=False, **CHANGE)
    assert (run.ok, run.changed) == (False, {})
    assert "name the parts to run instead" in run.words


def test_kubeconfig_writes_only_on_the_controller(tmp_path):
    before, copy = invocations(), tmp_path / "admin.conf"
    run = bootstrap("--tags", "kubeconfig", kube_admin_kubeconfig=str(copy), **CHANGE)
    assert f"kubectl --kubeconfig {copy} get nodes" in run.output
    assert lab.run("kubectl", "--kubeconfig", copy, "get", "nodes").stdout.count(" Ready ") == len(HOSTS)
    assert (restarted(before), replicas()) == (set(), 2)


def test_addons_changes_no_host():
    before = invocations()
    assert "only the tasks tagged addons" in bootstrap("--tags", "addons", **CHANGE).output
    assert (restarted(before), replicas()) == (set(), 3)
    assert "777" not in sudo("node1", "sysctl", "net.core.somaxconn")


def test_control_plane_restarts_no_node_component():
    before = invocations()
    bootstrap("--tags", "control_plane", **CHANGE | {"addons_coredns_replicas": 1})
    assert (restarted(before), replicas()) == ({("cp1", "kube-scheduler")}, 3)


def test_nodes_does_the_rest():
    before = invocations()
    bootstrap("--tags", "nodes", **CHANGE | {"addons_coredns_replicas": 1, "scheduler_verbosity": 4})
    assert (restarted(before), replicas()) == ({(host, "kube-proxy") for host in HOSTS}, 3)
    assert bootstrap(**CHANGE).changed == {}
