"""A cluster's images are exported. With the registry gone they run again from containerd, and from a new registry."""

import base64
import json
import subprocess

import pytest

from tests import lab
from tests.lab.images import PAUSE
from tests.leaks import assert_hidden

from . import saved_clusters
from .cluster import HOSTS, control_plane_secrets, eventually, get, kubectl, start_workload, sudo
from .playbooks import bootstrap, play
from .registries import Registry, saved_digests, skopeo_digest

pytestmark = pytest.mark.extended

WEB, BUSYBOX = "docker.io/lab/web:1", "docker.io/library/busybox:1.37"
SANDBOX = f"registry.k8s.io/{PAUSE}"
IMAGES = {
    "docker.io/lab/web:1": "lab/web:1",
    "docker.io/library/busybox:1.37": "library/busybox:1.37",
    f"registry.k8s.io/coredns/coredns:v{lab.COREDNS_VERSION}": f"coredns/coredns:v{lab.COREDNS_VERSION}",
}
# The workload runs on the other two.
NEWCOMER = "cp1"
CUT_OFF = f"""table inet outage {{
    chain output {{
        type filter hook output priority 0
        tcp dport {lab.REGISTRY.rpartition(":")[2]} reject with tcp reset
    }}
}}
"""


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    start_workload()
    folder = tmp_path_factory.mktemp("restore") / "store"
    # A node has the sandbox image only if the scheduler happened to give it a pod.
    wanted = {"export_images_namespaces": ["default"], "export_images_additional_images": [SANDBOX]}
    play("boatyard.kube.export_images", export_images_base_path=str(folder), **wanted)
    # Other test files still need the registry, so it is gone only for these hosts.
    for host in HOSTS:
        sudo(host, "nft", "-f", "-", input=CUT_OFF)
    return folder


def by_digest(name, store):
    return f"{name.partition(':')[0]}@{saved_digests(store)[name]}"


def restore(*arguments, **options):
    variables = {f"restore_images_{name}": value for name, value in options.items()}
    return play("boatyard.kube.restore_images", *arguments, **variables)


def images(host, *filters):
    return set(sudo(host, "ctr", "-n", "k8s.io", "images", "list", "--quiet", *filters).split())


def image_of_pod(name, image, **container):
    """The id of the image with which a new pod comes to run."""
    spec = {
        "nodeName": NEWCOMER,
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "main", "image": image, **container}],
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": "restored"}}, "spec": spec}
    kubectl("create", "-f", "-", input=json.dumps(pod))
    eventually(lambda: get("pod", name)["status"]["phase"] == "Running", seconds=60)
    return get("pod", name)["status"]["containerStatuses"][0]["imageID"]


def test_the_store_has_every_image_under_its_sources_digest(tmp_path):
    start_workload()
    store = tmp_path / "store"
    run = play("boatyard.kube.export_images", "-vvv", export_images_base_path=str(store))
    assert "client-key-data" not in run.output
    assert_hidden(run.output, *control_plane_secrets())
    saved = saved_digests(store)
    for name, source in IMAGES.items():
        assert saved[name] == skopeo_digest("--tls-verify=false", f"docker://{lab.REGISTRY}/{source}")
        assert name in run.output

    busybox = "docker.io/library/busybox:1.37"
    lab.run("skopeo", "--insecure-policy", "copy", f"oci:{store}:{busybox}", f"oci:{tmp_path}/copy:busybox")
    assert skopeo_digest(f"oci:{tmp_path}/copy:busybox") == saved[busybox]
    assert play("boatyard.kube.export_images", export_images_base_path=str(store)).changed == {}


def test_pods_start_from_a_store_on_another_host(store):
    assert not {WEB, by_digest(BUSYBOX, store)} & images(NEWCOMER)
    packed = subprocess.run(["tar", "-C", store, "-c", "."], capture_output=True, check=True).stdout
    unpack = "mkdir -p /srv/store && base64 -d | tar -C /srv/store -x && chmod 500 /srv/store"
    sudo("node2", "sh", "-c", unpack, input=base64.b64encode(packed).decode())

    run = restore("--limit", NEWCOMER, to="nodes", host="node2", become=True, base_path="/srv/store")

    assert run.changed == {NEWCOMER: 1}
    assert image_of_pod("by-tag", "lab/web:1") == by_digest(WEB, store)
    busybox = by_digest(BUSYBOX, store)
    assert image_of_pod("by-digest", busybox, command=["sleep", "1000"]) == busybox
    for host in (NEWCOMER, "node2"):
        assert sudo(host, "find", "/home", "/root", "-name", "parcel") == ""


def test_every_node_has_the_images_pinned_and_a_rerun_changes_nothing(store):
    assert restore(to="nodes", base_path=str(store)).changed == {"node1": 1, "node2": 1}

    for host in HOSTS:
        assert saved_digests(store).keys() <= images(host, 'labels."io.cri-containerd.pinned"==pinned')
    assert restore(to="nodes", base_path=str(store)).changed == {}


def test_a_new_registry_serves_as_the_nodes_mirror(store, tmp_path, request):
    registry = Registry(tmp_path)
    request.addfinalizer(registry.destroy)
    run = restore("--limit", "node1,node2", registry=registry.host, registries=[registry.entry], base_path=str(store))
    assert run.changed == {"node1": 1}, "a limit leaves out localhost, and one of its hosts stands in"

    assert skopeo_digest("--tls-verify=false", f"docker://{registry.host}/lab/web:1") == saved_digests(store)[WEB]
    bootstrap(
        "--limit", NEWCOMER, containerd_registries=[{"host": "docker.io", "mirror": registry.host}, registry.entry]
    )
    assert image_of_pod("pulled", "lab/web:1", imagePullPolicy="Always") == by_digest(WEB, store)
