"""What the choice of versions assumes of a real containerd and a real API server."""

import json
import os
import socket
import ssl
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._addons import addons, coredns_version
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._components import containerd_removals
from ansible_collections.boatyard.kube.plugins.module_utils._components.containerd import ContainerdOptions, Registry
from ansible_collections.boatyard.kube.plugins.module_utils._host.config_check import check_configs
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.apply import MODE_LABEL, Objects
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Client, Endpoint

from tests import lab
from tests.integration.images.support.cluster import ADMIN_TOKEN, api_server
from tests.integration.images.support.servers import running
from tests.lab import binaries, releases

IMAGE = "registry.k8s.io/coredns/coredns"
LABELS = {"k8s-app": "kube-dns"}


def test_containerd_shows_whether_it_knows_the_setting_of_logins():
    options = ContainerdOptions(version=version("2.4.0"), registries=[Registry(host="r.example", username="me")])
    [check] = containerd_removals.login_checks(options, str(binaries.fetch(releases.CONTAINERD_2) / "bin/containerd"))
    check_configs([check])
    # To a containerd that has dropped the setting, it is an unknown one like this.
    with pytest.raises(Failure, match=r"containerd_registries: containerd 2\.4\.0 does not read .* provider$"):
        check_configs([replace(check, config=check.config.replace("configs", "dropped"))])


@pytest.mark.skipif(os.geteuid() != 0, reason="containerd needs root")
@pytest.mark.parametrize(
    "release", [releases.containerd(lab.CONTAINERD_1_VERSION), releases.CONTAINERD_2], ids=["1.7", "2"]
)
def test_containerd_tells_systemd_that_it_is_ready_once_its_socket_accepts(release):
    unused = ("grpc.v1.cri", "cri.v1.images", "cri.v1.runtime", "internal.v1.opt", "nri.v1.nri")
    # A socket's path must be short.
    with TemporaryDirectory() as name, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        folder, disabled = Path(name), json.dumps([f"io.containerd.{plugin}" for plugin in unused])
        (folder / "config").write_text(f"version = 2\ndisabled_plugins = {disabled}\n")
        systemd.bind(f"{name}/notify")
        systemd.settimeout(60)
        flags = [f"--{option}={folder / option}" for option in ("config", "root", "state", "address")]
        command = ["env", f"NOTIFY_SOCKET={name}/notify", binaries.fetch(release) / "bin/containerd", *flags]
        with running(command, folder / "log", lambda: True), socket.socket(socket.AF_UNIX) as client:
            assert systemd.recv(100) == b"READY=1"
            client.connect(f"{name}/address")


def test_coredns_keeps_the_version_that_works_until_an_upgrade(tmp_path):
    def applied(tag, oldest_kept):
        pod = {"metadata": {"labels": LABELS}, "spec": {"containers": [{"name": "coredns", "image": f"{IMAGE}:{tag}"}]}}
        metadata = {"name": "coredns", "namespace": "kube-system", "labels": {MODE_LABEL: "Reconcile"}}
        spec = {"selector": {"matchLabels": LABELS}, "template": pod}
        deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
        wanted, changes = (
            addons.Addons(None, None, objects=[deployment], oldest_kept_coredns=oldest_kept),
            Changes(False),
        )
        addons.reconcile(wanted, Objects(client), Objects(client), changes, pytest.fail)
        found = client.get("/apis/apps/v1/namespaces/kube-system/deployments/coredns")
        return found["spec"]["template"]["spec"]["containers"][0]["image"].removeprefix(f"{IMAGE}:"), bool(
            changes.result()["changed"]
        )

    lab.ensure_credentials()
    with api_server(tmp_path) as cluster:
        client = Client(Endpoint(cluster.url, ssl.create_default_context(cafile=lab.CA_CERT), f"Bearer {ADMIN_TOKEN}"))
        assert coredns_version.running(client) is None
        assert applied("v1.12.1", "0.0.0") == ("v1.12.1", True)
        assert applied("v1.14.2", "0.0.0") == ("v1.12.1", False)

        spec = {"containers": [{"name": "coredns", "image": f"{IMAGE}:v1.12.1"}]}
        cluster.create("/api/v1", "kube-system", "pods", "old", metadata={"labels": LABELS}, spec=spec)
        status = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
        cluster.change("PATCH", "/api/v1/namespaces/kube-system/pods/old/status", status)
        assert applied("v9.9.9", "") == ("v9.9.9", True)
        assert applied("v1.14.2", "0.0.0") == ("v1.12.1", True), "no pod of 9.9.9 became ready"
        assert applied("v1.14.2", "1.14.2") == ("v1.14.2", True)
