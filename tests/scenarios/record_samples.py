"""Has a release build a cluster, and keeps what it stored as samples for tests/unit/promises.

Usage: tests/lab/lab run python -m tests.scenarios.record_samples COMMIT
"""

import base64
import functools
import io
import json
import secrets
import sys
import tarfile
import tempfile
from pathlib import Path

from tests import lab
from tools import releases

from . import playbooks, providers
from .cluster import get, sudo
from .host_files import existing, find
from .playbooks import killed

PASSPHRASE = "the passphrase of the sample"
IMAGE = f"{lab.REGISTRY}/lab/sample:1"
STATE = "/var/lib/boatyard"
_PIN = """
import sys
try:
    from ansible_collections.boatyard.kube.plugins.module_utils._store import folder, store
except ImportError:
    # The first release has the store here.
    from ansible_collections.boatyard.kube.plugins.module_utils._images.store import folder, store
opened = store.Store(folder.Folder(sys.argv[1]))
opened.pin("shop/nightly", opened.export_ids()[-1])
"""


def write_inventory(store):
    """Turns on every component that the lab can run."""
    addon = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sample", "namespace": "default"}}
    variables = {
        "joining_enabled": True,
        "addons_manifests": {"sample": addon},
        "cfssl_token": secrets.token_hex(32),
        "backup_passphrase": PASSPHRASE,
        "export_images_base_path": str(store),
        "export_images_additional_images": [IMAGE],
        # No pod runs, since the backup would hold its image, and other people's programs do not belong in the samples.
        "addons_coredns_enabled": False,
        "containerd_sandbox_image": IMAGE,
    }
    worker = {
        "credential_provider_providers": [providers.served_as("sample-provider")],
        "kubelet_auth_enabled": True,
        "kubelet_extra_mounts": [{"source": "/srv/disk", "destination": "/mnt/disk", "options": ["rbind"]}],
    }
    inventory = {"all": {"vars": variables, "hosts": {"node1": worker}}}
    (lab.INVENTORY / "50-samples.yml").write_text(json.dumps(inventory))


def push_image(folder):
    with tarfile.open(folder / "layer.tar", "w") as layer:
        layer.addfile(tarfile.TarInfo("empty"))
    lab.run("env", f"SSL_CERT_FILE={lab.CA_CERT}", "crane", "append", "-f", folder / "layer.tar", "-t", IMAGE)


def copy(host, paths, samples):
    packed = sudo(host, "sh", "-c", 'tar -cf /root/samples.tar "$@" && base64 /root/samples.tar', "sh", *paths)
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed))) as archive:
        archive.extractall(samples / host, filter="data")


def record(commit, samples, scratch):
    collections = releases.export(commit, scratch / "release")
    play = functools.partial(playbooks.play, collections=collections)
    lab.fresh("cp1", "cp2", "node1")
    write_inventory(samples / "store")
    push_image(scratch)

    play("boatyard.kube.bootstrap")
    play(Path(__file__).with_name("cfssl.yml"))
    for host in ("cp1", "node1"):
        kept = (f"{STATE}/components", f"{STATE}/providers", f"{STATE}/kubelet-auth", "/etc/boatyard-cfssl")
        receipts = find(host, ["/opt/boatyard"], "-name", ".*.json")
        copy(host, [*existing(host, *kept), *receipts, "/etc/kubernetes/pki"], samples)
    (samples / "configmaps").mkdir()
    for namespace, name in (("kube-system", "boatyard-addons"), ("kube-public", "boatyard-programs")):
        data = get("configmap", "-n", namespace, name)["data"]
        (samples / f"configmaps/{name}.json").write_text(json.dumps(data, indent=1) + "\n")

    play("boatyard.kube.export_images", export_images_discover=False)
    lab.run("env", f"PYTHONPATH={collections}", "python", "-c", _PIN, samples / "store")
    play("boatyard.kube.backup")

    for host in ("cp1", "cp2"):
        sudo(host, "systemctl", "stop", "etcd")
    restore = {"restore_in_place": True, "restore_preload": False}
    killed("boatyard.kube.restore", "Keep the CAs and shared keys", collections=collections, **restore)
    copy("cp1", [f"{STATE}/restoring.json"], samples)
    play("boatyard.kube.restore", **restore)
    copy("cp1", [f"{STATE}/restored.json"], samples)

    killed("boatyard.kube.rotate_ca", "Request the certificates that are due", collections=collections)
    copy("cp2", ["/etc/kubernetes/pki/rotation.json"], samples)


if __name__ == "__main__":
    (released,) = sys.argv[1:]
    with tempfile.TemporaryDirectory() as temporary:
        record(released, releases.RECORDS / released / "stored", Path(temporary))
