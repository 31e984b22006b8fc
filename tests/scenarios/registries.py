"""The digests in stores and registries, and a registry that a scenario can destroy without harm to others."""

import hashlib
import json
import shutil
import socket
import subprocess

import urllib3

from tests import lab
from tests.lab import images, network

from .cluster import eventually


def saved_digests(store):
    index = json.loads((store / "index.json").read_text())["manifests"]
    return {entry["annotations"]["org.opencontainers.image.ref.name"]: entry["digest"] for entry in index}


def skopeo_digest(*argv):
    return "sha256:" + hashlib.sha256(lab.run("skopeo", "inspect", "--raw", *argv).stdout.encode()).hexdigest()


class Registry:
    def __init__(self, folder):
        with socket.create_server((lab.BRIDGE_IP, 0)) as probe:
            port = probe.getsockname()[1]
        self.host, self._folder = f"{lab.BRIDGE_IP}:{port}", folder
        config = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(folder / "storage")}},
            "http": {"addr": self.host, "tls": {"certificate": str(lab.SERVER_CERT), "key": str(lab.SERVER_KEY)}},
        }
        (folder / "config.yml").write_text(json.dumps(config))
        command = [lab.tool("docker-registry"), "serve", folder / "config.yml"]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: network.listens(lab.BRIDGE_IP, port))

    @property
    def entry(self):
        return {"host": self.host, "ca_cert": lab.CA_CERT.read_text()}

    def fill(self, renamed):
        """Pushes the lab's images, some under another name."""
        folder, http = images.built(), urllib3.PoolManager(ca_certs=str(lab.CA_CERT))
        for name, text in json.loads((folder / "manifests.json").read_text()).items():
            repository, tag = renamed.get(name, name).split(":")
            base, manifest = f"https://{self.host}/v2/{repository}", json.loads(text)
            for digest in (blob["digest"] for blob in [manifest["config"], *manifest["layers"]]):
                upload = http.request("POST", f"{base}/blobs/uploads/").headers["Location"]
                assert http.request("PUT", f"{upload}&digest={digest}", (folder / digest).read_bytes()).status == 201
            headers = {"Content-Type": manifest["mediaType"]}
            assert http.request("PUT", f"{base}/manifests/{tag}", text.encode(), headers=headers).status == 201

    def destroy(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder / "storage", ignore_errors=True)
