"""The running cluster's images, exported with nothing but the inventory."""

from tests import lab

from .cluster import play, start_workload
from .registries import saved_digests, skopeo_digest

IMAGES = {
    "docker.io/lab/web:1": "lab/web:1",
    "docker.io/library/busybox:1.37": "library/busybox:1.37",
    f"registry.k8s.io/coredns/coredns:v{lab.COREDNS_VERSION}": f"coredns/coredns:v{lab.COREDNS_VERSION}",
}


def test_the_store_has_every_image_under_its_sources_digest(tmp_path):
    start_workload()
    store = tmp_path / "store"
    run = play("boatyard.kube.export_images", "-vvv", export_images_base_path=str(store))
    assert "client-key-data" not in run.output
    saved = saved_digests(store)
    for name, source in IMAGES.items():
        assert saved[name] == skopeo_digest("--tls-verify=false", f"docker://{lab.REGISTRY}/{source}")
        assert name in run.output

    busybox = "docker.io/library/busybox:1.37"
    lab.run("skopeo", "--insecure-policy", "copy", f"oci:{store}:{busybox}", f"oci:{tmp_path}/copy:busybox")
    assert skopeo_digest(f"oci:{tmp_path}/copy:busybox") == saved[busybox]
    assert play("boatyard.kube.export_images", export_images_base_path=str(store)).changed == {}
