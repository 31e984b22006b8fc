"""A restore is refused, killed and repeated; then the restored cluster loses its quorum and is restored in place."""

import json
import shutil

import pytest

from tests import lab

from .cluster import ask_service, containers, eventually, get, kubectl, ready_nodes, sudo
from .host_files import files
from .playbooks import bootstrap, killed, play
from .recovery import BACKUP, RESTORE, records

pytestmark = pytest.mark.extended

NEW_HOSTS = ("cp2", "cp3", "node2")


@pytest.fixture(scope="module", autouse=True)
def _hosts(drill):
    drill.build_cluster()
    play(BACKUP)
    drill.lose_everything(*NEW_HOSTS)
    # One new host takes the name of an old node, at another address.
    drill.write_inventory(kube_node_name="{{ 'cp1' if inventory_hostname == 'cp3' else inventory_hostname }}")


def revision(host):
    return int(json.loads(kubectl("get", "--raw", "/api/v1/namespaces", host=host))["metadata"]["resourceVersion"])


def maps(host):
    return {item["metadata"]["name"] for item in get("configmaps", host=host)["items"]} - {"kube-root-ca.crt"}


def test_bad_input_is_refused_before_any_host_is_changed(drill, tmp_path):
    before = files(NEW_HOSTS)
    damaged = shutil.copytree(drill.store, tmp_path / "store")
    blob = damaged / "blobs" / records(damaged)[0]["backup"]["digest"].replace(":", "/")
    content = bytearray(blob.read_bytes())
    content[len(content) // 2] ^= 1
    blob.write_bytes(content)

    for variables, cause in (
        ({"restore_passphrase": "tide tables and tar 1913"}, "the passphrase is wrong"),
        ({"restore_base_path": str(damaged)}, "is damaged"),
        ({"kube_domain": "other.local"}, "kube_domain: set it as the backup has it, cluster.local"),
    ):
        run = play(RESTORE, check=False, **variables)
        assert not run.ok
        assert cause in run.output
    assert files(NEW_HOSTS) == before


def test_a_killed_restore_keeps_bootstrap_from_founding_an_empty_cluster(drill):
    killed(RESTORE, "Move the old data aside and the new data in")

    run = bootstrap(check=False)

    assert not run.ok
    assert "a restore is unfinished" in run.output


def test_the_cluster_runs_again_on_new_hosts(drill):
    drill.restore_and_check(["cp2", "cp3"], "node2")

    nodes = {node["metadata"]["name"]: node for node in get("nodes", host="cp2")["items"]}
    assert sorted(nodes) == ready_nodes(host="cp2") == ["cp1", "cp2", "node2"]
    assert nodes["cp1"]["metadata"]["labels"]["rack"] == "east"
    assert nodes["cp1"]["status"]["addresses"][0]["address"] == lab.host("cp3").address
    assert "node1" not in kubectl("get", "leases", "-n", "kube-node-lease", "-o", "name", host="cp2")


def test_a_rerun_does_not_roll_the_cluster_back(drill):
    kubectl("create", "configmap", "before-second-backup", host="cp2")

    run = play(RESTORE, restore_registry=drill.rescue.host, restore_in_place=True, restore_preload=False)

    assert run.changed == {}
    assert "is restored already" in run.output
    assert maps("cp2") == {"before-second-backup"}


def test_a_new_backup_succeeds_with_the_old_registry_gone(drill):
    play(BACKUP)

    first, second = records(drill.store)
    assert second["progress"] == "COMPLETED"
    assert {image["digest"] for image in second["images"]} == {image["digest"] for image in first["images"]}


def test_a_cluster_that_lost_its_quorum_is_restored_in_place(drill):
    kubectl("create", "configmap", "after-second-backup", host="cp2")
    seen, running = revision("cp2"), containers("node2")
    lab.poweroff("cp3")
    hosts = lab.INVENTORY / "00-hosts.yml"
    inventory = json.loads(hosts.read_text())
    inventory["all"]["children"]["kube_control_plane"]["hosts"].pop("cp3", None)
    hosts.write_text(json.dumps(inventory))
    drill.write_inventory(containerd_mirror=drill.rescue.host, restore_preload=False)

    assert "Set restore_in_place=true" in play(RESTORE, check=False).output
    killed(RESTORE, "Keep the CAs and shared keys", restore_in_place=True)
    play(RESTORE, restore_in_place=True)

    assert maps("cp2") == {"before-second-backup"}
    assert revision("cp2") > seen
    assert [node["metadata"]["name"] for node in get("nodes", host="cp2")["items"]] == ["cp2", "node2"]
    assert running <= containers("node2")
    assert len(sudo("cp2", "find", "/var/lib/etcd", "-path", "*/member.replaced-*/snap/db").split()) == 1
    # The controllers, the kubelet and kube-proxy all have to follow the restored state for the new pod to answer.
    old = eventually(lambda: ask_service(host="cp2"))
    kubectl("delete", "pods", "-l", "app=web", host="cp2")
    eventually(lambda: ask_service(host="cp2") != old)
