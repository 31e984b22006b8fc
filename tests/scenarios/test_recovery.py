"""The drill: back up, lose every host and the registry, restore onto new hosts; then lose quorum and restore in place.

The tests run in order, and each leaves the cluster to the next.
"""

import base64
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests import lab

from .cluster import ask_service, bootstrap, eventually, files, get, journals, killed, kubectl, play, ready_nodes, sudo
from .registries import Registry

BACKUP, RESTORE = "boatyard.kube.backup", "boatyard.kube.restore"
PASSPHRASE, SECRET = "tide tables and tar 1912", "opens-the-till-7391"
NEW_HOSTS = ("cp2", "cp3", "node2")


@pytest.fixture(scope="module")
def drill(tmp_path_factory):
    origin, rescue = (Registry(tmp_path_factory.mktemp(name)) for name in ("origin", "rescue"))
    yield SimpleNamespace(origin=origin, rescue=rescue, store=tmp_path_factory.mktemp("recovery") / "store")
    origin.destroy()
    rescue.destroy()


def write_inventory(drill, **more):
    mirrored = [{"host": host, "mirror": f"https://{drill.origin.host}"} for host in ("docker.io", "registry.k8s.io")]
    registries = [*mirrored, drill.origin.entry, drill.rescue.entry]
    variables = {
        "containerd_registries": registries,
        "backup_registries": registries,
        "backup_base_path": str(drill.store),
        "backup_passphrase": PASSPHRASE,
        "backup_retention": {"max_successful": 2},
        **more,
    }
    (lab.INVENTORY / "50-recovery.yml").write_text(json.dumps({"all": {"vars": variables}}))


def records(store):
    return [json.loads(path.read_text()) for path in sorted((store / "exports").iterdir())]


def workloads(host):
    """The node and the image of each app's only pod, once they all are ready."""
    pods = get("pods", host=host)["items"]
    statuses = [pod["status"].get("containerStatuses", [{}])[0] for pod in pods]
    assert sorted(status.get("name", "") for status in statuses if status.get("ready")) == ["client", "web"]
    assert len(pods) == 2
    return {
        status["name"]: (pod["spec"]["nodeName"], status["imageID"]) for pod, status in zip(pods, statuses, strict=True)
    }


def revision(host):
    return int(json.loads(kubectl("get", "--raw", "/api/v1/namespaces", host=host))["metadata"]["resourceVersion"])


def maps(host):
    return {item["metadata"]["name"] for item in get("configmaps", host=host)["items"]} - {"kube-root-ca.crt"}


def containers(host):
    listed = sudo(host, "ctr", "-n", "k8s.io", "tasks", "list").splitlines()[1:]
    return {tuple(line.split()[:2]) for line in listed}


def assert_no_secret(drill, text):
    assert [secret for secret in drill.secrets if secret in text] == []


def test_a_backup_holds_the_images_and_shows_no_secret(drill):
    drill.origin.fill({"lab/web:1": "lab/web:latest"})
    write_inventory(drill)
    bootstrap()
    workload = Path(__file__).with_name("recovery_workload.yml").read_text()
    eventually(lambda: kubectl("apply", "-f", "-", input=workload))
    kubectl("label", "node", "cp1", "rack=east")
    drill.images = {app: image for app, (_, image) in eventually(lambda: workloads("cp1")).items()}
    drill.admin = sudo("cp1", "cat", "/etc/kubernetes/admin.conf")
    keys = [sudo("cp1", "cat", f"/etc/kubernetes/pki/{name}.key") for name in ("ca", "sa", "etcd/ca")]
    admin_key = json.loads(drill.admin)["users"][0]["user"]["client-key-data"]
    drill.secrets = [PASSPHRASE, admin_key[60:120], *(key.splitlines()[2] for key in keys)]

    assert play(BACKUP, "--check").changed == {"localhost": 1}
    assert not drill.store.exists()
    run = play(BACKUP, "-vvv")

    (record,) = records(drill.store)
    names = {image["reference"] for image in record["images"]}
    assert {"docker.io/lab/web:latest", "registry.k8s.io/pause:3.10.1"} < names
    stored = "".join(path.read_text("latin-1") for path in drill.store.rglob("*") if path.is_file())
    assert "/registry/deployments" not in stored
    assert_no_secret(drill, run.output + stored + journals(["cp1"]))
    assert sudo("cp1", "find", "/home", "/root", "/var/lib/boatyard", "-name", "*snapshot*") == ""


def test_bad_input_is_refused_before_any_host_is_changed(drill, tmp_path):
    drill.origin.destroy()
    lab.fresh(*NEW_HOSTS)
    # One new host takes the name of an old node, at another address.
    write_inventory(drill, kube_node_name="{{ 'cp1' if inventory_hostname == 'cp3' else inventory_hostname }}")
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
    killed(RESTORE, "Stop the control plane and etcd", "Move the old data aside")

    run = bootstrap(check=False)

    assert not run.ok
    assert "a restore is unfinished" in run.output


def test_the_cluster_runs_again_on_new_hosts(drill):
    run = play(RESTORE, "-vvv", restore_registry=drill.rescue.host)

    assert eventually(lambda: workloads("cp2")) == {app: ("node2", image) for app, image in drill.images.items()}
    assert eventually(lambda: ask_service(host="cp2")).startswith("web-")
    nodes = {node["metadata"]["name"]: node for node in get("nodes", host="cp2")["items"]}
    assert sorted(nodes) == ready_nodes(host="cp2") == ["cp1", "cp2", "node2"]
    assert nodes["cp1"]["metadata"]["labels"]["rack"] == "east"
    assert nodes["cp1"]["status"]["addresses"][0]["address"] == lab.host("cp3").address
    assert "node1" not in kubectl("get", "leases", "-n", "kube-node-lease", "-o", "name", host="cp2")
    for host in ("cp2", "cp3"):
        as_old_admin = ("--kubeconfig=/dev/stdin", f"--server=https://{lab.host(host).address}:6443")
        secret = get("secret", "till", *as_old_admin, host="cp2", input=drill.admin)
        assert base64.b64decode(secret["data"]["code"]).decode() == SECRET
    pinned = sudo("node2", "ctr", "-n", "k8s.io", "images", "list", "-q", 'labels."io.cri-containerd.pinned"==pinned')
    assert "docker.io/library/busybox:1.37" in pinned
    assert_no_secret(drill, run.output + journals(NEW_HOSTS))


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
    write_inventory(drill, containerd_mirror=drill.rescue.host, restore_preload=False)

    assert "Set restore_in_place=true" in play(RESTORE, check=False).output
    killed(RESTORE, "Issue the certificates|Keep the CAs", restore_in_place=True)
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
