"""Loads images into a real containerd of each major version, which runs here without its CRI plugin."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests import lab, stats
from tests.integration.images.support.content import digests, image, index, layer
from tests.integration.images.support.restoring import blob_path, run_playbook
from tests.integration.images.support.s3 import SECRET_KEY
from tests.integration.images.support.servers import running
from tests.lab import binaries, releases
from tests.leaks import assert_hidden

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="containerd needs root to unpack images")

BASE = layer(b"base" * 300_000)
HERE, ELSEWHERE = image("web", BASE, arch=lab.ARCH), image("web", BASE, arch="s390x")
WEB, JOB = index(ELSEWHERE, HERE), image("job", BASE, layer(b"job" * 400_000, True), arch=lab.ARCH, docker=True)
_UNUSED_PLUGINS = ("grpc.v1.cri", "cri.v1.images", "cri.v1.runtime", "internal.v1.opt", "nri.v1.nri")


@dataclass
class Node:
    programs: Path
    folder: Path

    def ctr(self, *arguments):
        command = [self.programs / "ctr", "-a", self.folder / "socket", "-n", "k8s.io", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def pinned(self):
        rows = [line.split() for line in self.ctr("images", "list").splitlines()]
        return {row[0]: row[2] for row in rows if "io.cri-containerd.pinned=pinned" in row[-1]}

    def load(self, *arguments, **options):
        host = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
        inventory = {"all": {"vars": {"ansible_unused": "{{ undefined }}"}}, "kube_node": {"hosts": {"node": host}}}
        (self.folder / "hosts.json").write_text(json.dumps(inventory))
        options |= {"to": "nodes", "containerd_address": str(self.folder / "socket"), "snapshotter": "native"}
        variables = {f"restore_images_{name}": value for name, value in options.items()}
        path = f"{self.programs}:{os.environ['PATH']}"
        return run_playbook(self.folder, variables, "-i", "hosts.json", *arguments, PATH=path)


@pytest.fixture
def node(request):
    programs = binaries.fetch(request.param) / "bin"
    # A socket's path must be short.
    with TemporaryDirectory() as name:
        folder = Path(name)
        disabled = json.dumps([f"io.containerd.{plugin}" for plugin in _UNUSED_PLUGINS])
        (folder / "config.toml").write_text(f"version = 2\ndisabled_plugins = {disabled}\n")
        places = {"config": "config.toml", "root": "root", "state": "state", "address": "socket"}
        command = [programs / "containerd", *(f"--{option}={folder / place}" for option, place in places.items())]
        with running(command, folder / "log", (folder / "socket").exists):
            yield Node(programs, folder)


def transferred(output):
    return stats.published(output)["restore_images"]["node"]["bytes_transferred"]


@pytest.mark.parametrize(
    "node", [releases.containerd(lab.CONTAINERD_1_VERSION), releases.CONTAINERD_2], indirect=True, ids=["1.7", "2"]
)
def test_a_node_gets_its_platform_under_both_names_and_only_once(node, export, registry, store):
    web, job = registry.push("loaded/web:1", WEB), registry.push("loaded/job:2", JOB)
    export(web, job, registry.push("loaded/mainframe:1", ELSEWHERE), registries=[registry.entry()])
    needed = {blob.digest: len(blob.data) for blob in (WEB, *HERE.closure(), *JOB.closure())}

    code, output = node.load(base_path=str(store), parcel_mib=1)

    assert code == 0, output
    assert node.pinned() == {
        name: root.digest for tag, root in ((web, WEB), (job, JOB)) for name in (tag, f"{tag[:-2]}@{root.digest}")
    }
    assert set(node.ctr("images", "check", "--quiet", "--snapshotter", "native").split()) == node.pinned().keys()
    assert digests(WEB, JOB) & set(node.ctr("content", "list", "--quiet").split()) == needed.keys()
    assert transferred(output) == sum(needed.values())
    assert "mainframe:1 is not loaded on every node: it is for linux/s390x" in output
    assert "changed=0" in node.load(base_path=str(store))[1]


@pytest.mark.parametrize("node", [releases.CONTAINERD_2], indirect=True)
def test_check_mode_and_a_filtered_export_in_s3(node, export, registry, bucket):
    web, options = registry.push("loaded/web:1", WEB), {"base_path": "images", "storage": bucket.storage()}
    export(web, platforms=[f"linux/{lab.ARCH}"], registries=[registry.entry()], **options)

    predicted = node.load("--check", **options)[1]
    assert "changed=1" in predicted
    assert node.ctr("content", "list", "--quiet") == ""
    code, output = node.load("-vvv", **options)

    assert code == 0, output
    assert node.pinned()[web] == WEB.digest
    assert transferred(output) == transferred(predicted)
    assert_hidden(output, SECRET_KEY)


@pytest.mark.parametrize("node", [releases.CONTAINERD_2], indirect=True)
def test_damage_fails_one_image_and_the_next_run_repairs_the_node(node, export, registry, store):
    web, job = registry.push("loaded/web:1", WEB), registry.push("loaded/job:2", JOB)
    export(web, job, registries=[registry.entry()])
    own = JOB.parts[-1]
    blob_path(store, own).write_bytes(own.data[::-1])

    code, output = node.load(base_path=str(store))

    assert code != 0
    assert f"{job}: in the store, {own.digest} is corrupt" in output
    assert set(node.pinned().values()) == {WEB.digest}

    blob_path(store, own).write_bytes(own.data)
    node.ctr("images", "label", web, "io.cri-containerd.pinned=")
    code, output = node.load(base_path=str(store))

    assert code == 0, output
    assert {web, job} <= node.pinned().keys()
    assert transferred(output) == sum(len(blob.data) for blob in JOB.closure()) - len(BASE.data)
