"""The roles choose the versions that are unset. The hosts are stand-ins, which log what they are told to install."""

import json
import os
import re
import subprocess
import threading
from dataclasses import asdict, replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._host import adoption
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import describe_shared_files, read_shared

from tests import lab, stats
from tests.leaks import assert_hidden

RELEASED = lab.CHECKOUT / "tests/unit/promises/releases/f3feec9/stored"
ADDRESSES = {"cp1": "192.0.2.1", "node1": "192.0.2.2"}
BUILT = {
    "components": ["etcd", "kube-apiserver", "containerd", "kubelet"],
    "records": {name: {"kube_version": "1.34.3"} for name in ("kube-apiserver", "kubelet")},
    "releases": {"kubelet": "1.34.3", "etcd": "3.5.16", "containerd": "2.1.9", "runc": "1.1.15", "cni": "1.3.0"},
    "etcd_version": "3.5.16",
    "etcd_data_dir": "/var/lib/etcd",
}
# Kubernetes 1.36 refuses this gate, so a host that is checked for the default version has a problem.
OLD_GATE = {"kubelet_feature_gates": {"SizeMemoryBackedVolumes": True}}


class Hosts:
    def __init__(self, folder):
        self.folder = folder
        (folder / "hosts").write_text(
            "[kube_control_plane]\ncp1 ansible_host={cp1}\n[kube_node]\nnode1 ansible_host={node1}\n".format(
                **ADDRESSES
            )
        )
        for name in ADDRESSES:
            self.describe(name)

    def describe(self, name, **facts):
        empty = Facts(name, "x86_64", ["debian"], [6, 12], "/usr/bin/python3", [Address(ADDRESSES[name], 24, "eth0")])
        pki = describe_shared_files(read_shared(str(RELEASED / "cp1/etc/kubernetes/pki")))
        cluster = {"pki": asdict(pki)} if facts.get("etcd_data_dir") else {}
        described = {"facts": asdict(replace(empty, **facts)), "cluster": cluster}
        (self.folder / f"{ADDRESSES[name]}.json").write_text(json.dumps(described))

    def play(self, role, *arguments, ok=True, **variables):
        """Runs one role, and returns its output on one line."""
        play = {"hosts": "all", "gather_facts": False, "roles": [f"boatyard.kube.{role}"]}
        play["vars_files"] = [str(lab.CHECKOUT / "playbooks/vars/cluster.yml")]
        (self.folder / "play.json").write_text(json.dumps([play]))
        inventory = {"ansible_connection": "described_host", "ansible_python_interpreter": "python3", **variables}
        (self.folder / "group_vars").mkdir(exist_ok=True)
        (self.folder / "group_vars/all.json").write_text(json.dumps(inventory))
        environment = {
            **os.environ,
            "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).with_name("connection_plugins")),
            "ANSIBLE_SHOW_CUSTOM_STATS": "1",
            "DESCRIBED_HOSTS": str(self.folder),
        }
        command = ["ansible-playbook", "-i", "hosts", "play.json", *arguments]
        done = subprocess.run(command, cwd=self.folder, env=environment, input="", capture_output=True, text=True)
        assert (done.returncode == 0) is ok, done.stdout + done.stderr
        return done.stdout + " ".join(done.stderr.split())

    def sent(self, name):
        return (self.folder / f"{ADDRESSES[name]}.log").read_text()

    def installs(self, name):
        return set(re.findall(r"/opt/boatyard/((?:kubernetes|etcd|containerd)/[0-9.]+)", self.sent(name)))


@pytest.fixture
def hosts(tmp_path):
    return Hosts(tmp_path)


@pytest.fixture
def mirror(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "files")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://me:mirror-password@127.0.0.1:{server.server_port}"
        server.shutdown()


def publish(folder, *versions):
    for release in versions:
        path = folder / f"files/dl.k8s.io/release/v{release}/bin/linux/amd64/kube-apiserver"
        path.parent.mkdir(parents=True)
        path.touch()


def test_a_new_cluster_gets_the_default_and_every_module_the_timeout_factor(hosts):
    assert "WARNING]" not in hosts.play("host", kube_timeout_factor="2.5")
    assert hosts.installs("cp1") == {"kubernetes/1.36.4", "etcd/3.6.14", "containerd/2.3.4"}
    assert hosts.sent("node1").count("BOATYARD_TIMEOUT_FACTOR=2.5 ") == 3


def test_a_new_worker_gets_the_versions_of_a_control_plane_outside_the_limit(hosts):
    hosts.describe("cp1", **BUILT)
    hosts.play("preflight", "--limit", "node1", **OLD_GATE)
    hosts.play("host", "--limit", "node1", **OLD_GATE)
    assert hosts.installs("node1") == {"kubernetes/1.34.3", "containerd/2.1.9"}


def test_a_control_plane_outside_the_limit_that_cannot_be_reached_gives_a_warning(hosts):
    hosts.describe("cp1", **BUILT)
    with (hosts.folder / "hosts").open("a") as inventory:
        inventory.write("[etcd]\ncp1\n[kube_control_plane]\ncp2 ansible_connection=ssh ansible_ssh_executable=./ssh\n")
    (hosts.folder / "ssh").write_text("#!/bin/sh\necho No route to host >&2\nexit 255\n")
    (hosts.folder / "ssh").chmod(0o755)
    output = hosts.play("preflight", "--limit", "node1")
    assert re.search("WARNING]: cp2 cannot be reached: .*No route to host", output)
    assert "skipping" not in output


def test_a_control_plane_outside_the_limit_that_cannot_be_read_is_named_with_the_other_problems(hosts):
    hosts.describe("cp1", **BUILT, adoption="converting")
    output = hosts.play("preflight", "--limit", "node1", ok=False, proxy_mode="fast")
    assert f"cp1: {adoption.UNFINISHED}" in output
    assert "node1: proxy_mode: 'fast'" in output


def test_the_role_containerd_alone_gives_a_new_worker_the_clusters_versions(hosts):
    hosts.describe("cp1", **BUILT)
    hosts.play("containerd", "--limit", "node1")
    assert hosts.installs("node1") == {"containerd/2.1.9"}


def test_a_replaced_control_plane_gets_the_version_of_the_workers(hosts):
    hosts.describe("node1", records={"kubelet": {"kube_version": "1.34.3"}})
    hosts.play("host")
    assert hosts.installs("cp1") == {"kubernetes/1.34.3", "etcd/3.5.33", "containerd/2.3.4"}


def test_a_module_that_has_no_plan_gets_the_timeout_factor(hosts):
    hosts.play("reset", "--limit", "node1", reset_confirm=True, kube_timeout_factor="{{ 1 + 2 }}")
    assert "BOATYARD_TIMEOUT_FACTOR=3.0 " in hosts.sent("node1")
    output = hosts.play("reset", "--limit", "node1", ok=False, reset_confirm=True, kube_timeout_factor=0)
    assert "kube_timeout_factor: 0 is not a number" in output


@pytest.mark.parametrize("variable", ["kube_artifact_mirror", "kube_artifact_dir"])
@pytest.mark.parametrize("held", [["1.34.11"], ["1.34.11", "1.36.4"], []], ids=["former", "both", "neither"])
def test_the_former_default_is_taken_only_where_it_is_all_there_is(hosts, mirror, variable, held):
    publish(hosts.folder, *held)
    place = mirror if variable == "kube_artifact_mirror" else str(hosts.folder / "files")
    output, falls_back = hosts.play("host", "-vvv", **{variable: place}), held == ["1.34.11"]
    expected = {"kubernetes/1.34.11", "etcd/3.5.33"} if falls_back else {"kubernetes/1.36.4", "etcd/3.6.14"}
    assert hosts.installs("cp1") == {*expected, "containerd/2.3.4"}
    assert (f"{variable} lacks Kubernetes 1.36.4" in output) is falls_back
    assert_hidden(output, "mirror-password")


def test_a_backup_of_the_first_release_is_restored_at_its_versions(hosts):
    store = {"restore_base_path": str(RELEASED / "store"), "restore_passphrase": "the passphrase of the sample"}
    hosts.play("restore", "--check", **store, **OLD_GATE)
    assert hosts.installs("cp1") == {"kubernetes/1.34.3", "etcd/3.5.16", "containerd/2.3.4"}
    assert hosts.installs("node1") == {"kubernetes/1.34.3", "containerd/2.3.4"}


def test_an_upgrade_to_an_unsupported_pair_is_refused_with_the_other_problems(hosts):
    hosts.describe("cp1", **BUILT)
    output = hosts.play("upgrade", ok=False, kube_version="1.35.8", containerd_version="2.0.6")
    assert "Kubernetes 1.35.8 is not supported with containerd 2.0.6" in output
    assert "kube_timeout_factor: 'slow' is not a number" in hosts.play("upgrade", ok=False, kube_timeout_factor="slow")


def test_status_warns_of_a_release_past_its_end_and_finds_no_other_version(hosts):
    hosts.describe("cp1", **BUILT)
    report = stats.published(hosts.play("status", **OLD_GATE))["cluster_status"]
    assert any(warning.startswith("cp1: Kubernetes 1.34 has had no fixes") for warning in report["warnings"])
    assert [problem for problem in report["problems"] if "refuse" in problem or "variables" in problem] == []


def test_status_publishes_what_the_network_ignores_and_prints_it_only_in_the_report(hosts, monkeypatch):
    text = "these restrict nothing: default/deny-all"
    monkeypatch.setenv("DESCRIBED_INSPECTION", json.dumps({"warnings": [text]}))
    hosts.describe("cp1", **BUILT)
    output = hosts.play("status")
    assert stats.published(output)["cluster_status"]["warnings"].count(text) == 1
    assert (f"- {text}" in output, f"[WARNING]: {text}" in output) == (True, False)


def test_sudo_with_a_prompt_of_its_own_gets_the_remedy(hosts):
    sudo = hosts.folder / "sudo"
    sudo.write_text("#!/bin/sh\nprintf '[sudo: authenticate] Password: ' >&2\nread -r password\n")
    sudo.chmod(0o755)
    become = {"ansible_become": True, "ansible_become_user": "nobody", "ansible_become_password": "unused"}
    local = {"ansible_connection": "local", "ansible_become_exe": str(sudo), "ansible_local_become_success_timeout": 1}
    assert "set ansible_become_exe to sudo.ws" in hosts.play("preflight", ok=False, **become, **local)
