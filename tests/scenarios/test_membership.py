"""A cluster grows from one control plane to three, loses one, replaces it, shrinks, and is taken down."""

import json
import re

import pytest

from tests import lab

from .cluster import (
    ask_service,
    etcd_members,
    eventually,
    get,
    invocations,
    kubectl,
    put,
    ready_nodes,
    restarted,
    start_workload,
    sudo,
)
from .host_files import existing, find
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended

VOLUME_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "bare"},
    "spec": {
        "nodeName": "node2",
        "containers": [
            {
                "name": "bare",
                "image": "busybox:1.37",
                "command": ["sleep", "9999"],
                "volumeMounts": [{"name": "data", "mountPath": "/data", "subPath": "part"}],
            }
        ],
        "volumes": [{"name": "data", "hostPath": {"path": "/srv/volume"}}],
    },
}


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    lab.fresh("cp1", "node1")


def remove(host, **options):
    return play("boatyard.kube.remove_node", remove_node_hosts=host, **options)


def reset(*arguments, **options):
    return play("boatyard.kube.reset", *arguments, **options)


def test_it_grows_with_limit_and_with_the_old_control_plane_listed_last():
    bootstrap()
    kubectl("create", "secret", "generic", "early", "--from-literal=word=same")
    before = invocations(["cp1", "node1"])
    lab.up("cp2", "cp3")
    order = {"kube_control_plane": {"hosts": dict.fromkeys(["cp3", "cp2", "cp1"])}}
    (lab.INVENTORY / "0-order.yml").write_text(json.dumps(order))
    assert bootstrap("--check", "--limit", "cp2,cp3").changed.keys() == {"cp2", "cp3"}
    bootstrap("--limit", "cp2,cp3")
    assert (sorted(etcd_members()), restarted(before)) == (["cp1", "cp2", "cp3"], set())
    assert get("secret", "early", host="cp3")["data"] == {"word": "c2FtZQ=="}
    assert "node1 would know no working control plane" in remove("cp1", check=False).output


@pytest.mark.parametrize(("keywords", "when"), [({"serial": 1}, True), ({}, "inventory_hostname == 'node1'")])
def test_a_role_alone_finds_the_control_planes_that_its_play_passes_over(keywords, when, tmp_path):
    roles = [{"role": "boatyard.kube.balancer", "when": when}]
    plays = [{"hosts": "node1:kube_control_plane", "gather_facts": False, "become": True, "roles": roles, **keywords}]
    (tmp_path / "play.yml").write_text(json.dumps(plays))
    output = play(str(tmp_path / "play.yml"), "--check", "--diff").output
    assert re.findall(r"^\+ +server (\w+) ", output, re.M) == ["cp1", "cp2", "cp3"]


def test_a_member_that_lost_its_data_rejoins_and_the_worker_gets_its_balancer():
    before = etcd_members()
    sudo("cp3", "sh", "-c", "rm -r /var/lib/etcd/member && systemctl restart etcd")
    eventually(lambda: "etcd.service: Failed" in sudo("cp3", "journalctl", "-u", "etcd", "-n", "30"))
    assert sudo("cp3", "find", "/var/lib/etcd", "-name", "*.wal") == ""
    bootstrap()
    after = etcd_members("cp3")
    assert {name for name in before if before[name] != after[name]} == {"cp3"}
    assert "https://127.0.0.1:7445" in sudo("node1", "grep", "server", "/etc/kubernetes/kubelet.conf")


def test_with_one_control_plane_off_the_api_serves_and_a_worker_is_added():
    lab.poweroff("cp1")
    lab.up("node2")
    bootstrap("--limit", "node2")
    assert {"node1", "node2"} <= set(ready_nodes(host="cp2"))
    assert eventually(lambda: start_workload(host="cp2"))


def test_nothing_that_would_lose_the_quorum_is_done():
    before = invocations(["cp2", "cp3"])
    assert "etcd would lose its quorum, since cp1" in remove("cp2", check=False).output
    run = bootstrap("--limit", "cp2", check=False, etcd_verbosity=4)
    assert "it would lose its quorum without cp1" in run.output
    assert restarted(before) == set()


def test_the_dead_host_is_replaced():
    assert remove("cp1").changed
    lab.discard("cp1")
    (lab.INVENTORY / "0-order.yml").unlink()
    lab.up("cp4")
    bootstrap()
    assert sorted(etcd_members("cp4")) == ["cp2", "cp3", "cp4"]
    assert [node["metadata"]["name"] for node in get("nodes", host="cp4")["items"]] == ready_nodes(host="cp4")
    assert lab.host("cp1").address + ":" not in sudo("node1", "cat", "/etc/kubernetes/haproxy.cfg")


def test_the_first_listed_is_removed_alive():
    remove("cp2")
    assert (sorted(etcd_members("cp3")), "cp2" in ready_nodes(host="cp3")) == (["cp3", "cp4"], False)
    assert invocations(["cp2"]) == {}
    assert remove("cp2").changed == {}
    assert eventually(lambda: ask_service(host="cp3"))


def test_reset_spares_volumes_and_other_peoples_files():
    put("node2", "/srv/volume/part/precious", "data")
    put("node2", "/etc/kubernetes/audit.yaml", "mine")
    kubectl("apply", "-f", "-", input=json.dumps(VOLUME_POD), host="cp3")
    eventually(lambda: kubectl("exec", "bare", "--", "cat", "/data/precious", host="cp3"))
    sudo("node2", "mount", "--mkdir", "--bind", "/srv/volume", "/var/lib/containerd/tmpmounts/some one's")
    put("node2", "/var/lib/kubelet/notes", "too")
    assert "default/bare" in remove("node2", check=False).output

    assert "reset_confirm=true" in reset(check=False).output
    assert "node2" in reset("--check").changed
    assert ("node2", "kubelet") in invocations(["node2"])
    assert "is left as it is" in reset(reset_confirm="true").output
    assert sudo("node2", "cat", "/srv/volume/part/precious", "/etc/kubernetes/audit.yaml") == "datamine"
    assert sudo("node2", "cat", "/var/lib/kubelet/notes") == "too"
    assert reset(reset_confirm=True).changed == {}


@pytest.mark.parametrize("host", ["cp3", "node2"])
def test_nothing_is_left(host):
    running = sudo(host, "ps", "-eo", "comm=")
    assert not [name for name in ("kube", "etcd", "containerd", "pause", "sleep", "coredns") if name in running]
    folders = ("/etc", "/opt", "/usr/local/bin", "/var/lib/boatyard", "/var/lib/containerd", "/var/lib/etcd")
    names = ("-iname", "*kube*", "-o", "-name", "*boatyard*", "-o", "-name", "*.key", "-o", "-name", "*.db")
    assert find(host, existing(host, *folders), "!", "-type", "d", "(", *names, ")") == []
    assert "kube-proxy" not in sudo(host, "nft", "list", "tables")
    assert "cni0" not in sudo(host, "ip", "link")
