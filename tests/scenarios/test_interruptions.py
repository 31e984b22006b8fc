"""bootstrap is killed at ten moments, for `make soak`. Between two rounds, `reset` empties the hosts."""

import pytest

from tests import lab

from .cluster import ask_service, etcd_members, eventually, ready_nodes, start_workload
from .playbooks import bootstrap, killed, play

pytestmark = pytest.mark.soak

HOSTS = ["cp1", "cp2", "node1"]
BOOTSTRAP = "boatyard.kube.bootstrap"
# A task, and the seconds into it.
MOMENTS = [
    ("Fetch and check the binaries", 6),
    ("Fetch and check the binaries", 2),
    ("Keep the CAs and shared keys", 0.6),
    ("Request the certificates that are due", 0.4),
    ("Install them", 0.5),
    ("Start or bootstrap etcd", 1.2),
    ("Run kube-apiserver", 2),
    ("Run containerd and the kubelet", 1),
    ("Run kube-proxy and the pod network", 1.5),
    ("Wait until the nodes are Ready, and apply the addons", 2),
]


@pytest.fixture(scope="module", autouse=True)
def hosts():
    lab.fresh(*HOSTS)


@pytest.mark.parametrize(("task", "seconds"), MOMENTS)
def test_a_plain_rerun_finishes_it(task, seconds):
    killed(BOOTSTRAP, task, seconds=seconds)
    bootstrap()
    assert (ready_nodes(), sorted(etcd_members())) == (HOSTS, ["cp1", "cp2"])
    if task == MOMENTS[-1][0]:
        start_workload("node1", "node1")
        assert eventually(ask_service)
        assert bootstrap().changed == {}
    play("boatyard.kube.reset", reset_confirm=True)


def test_reset_empties_half_built_hosts():
    killed(BOOTSTRAP, "Start or bootstrap etcd", seconds=1.2)
    assert play("boatyard.kube.reset", reset_confirm=True).changed.keys() == set(HOSTS)
    assert play("boatyard.kube.reset", reset_confirm=True).changed == {}
