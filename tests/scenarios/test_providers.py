"""Credential providers against a registry that wants a password: on a node of ours, and on one that kubeadm made."""

import json
import time
from pathlib import Path

import pytest
import yaml

from tests import lab, leaks
from tests.integration.images.support.registry import HTPASSWD, PASSWORD
from tests.integration.images.support.servers import running
from tests.lab import network, registry
from tests.leaks import assert_hidden

from . import cluster, kubeadm, saved_clusters
from .cluster import eventually, put, sudo
from .host_files import exists, holding_secrets
from .playbooks import play
from .providers import ENTRY, PORT, PROGRAM, REGISTRY, served_as

pytestmark = pytest.mark.extended

IMAGE = f"{REGISTRY}/lab/web:1"
NAMESPACE = "providers"
FROM_FILE = {**ENTRY, "src": str(PROGRAM)}
BIN_DIR = "/usr/local/lib/kubelet/credentialproviders"
CONFIG = "/etc/kubernetes/credential-providers.json"
EKS = "/etc/eks/image-credential-provider"


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers, saved_clusters.Kubeadm)


@pytest.fixture(scope="module", autouse=True)
def private_registry(tmp_path_factory):
    """The lab's images again, behind a password."""
    folder = tmp_path_factory.mktemp("registry")
    (folder / "htpasswd").write_text(HTPASSWD)
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(registry.STORAGE)}},
        "http": {"addr": REGISTRY, "tls": {"certificate": str(lab.SERVER_CERT), "key": str(lab.SERVER_KEY)}},
        "auth": {"htpasswd": {"realm": "lab", "path": str(folder / "htpasswd")}},
    }
    (folder / "config.yml").write_text(json.dumps(config))
    command = [lab.tool("docker-registry"), "serve", folder / "config.yml"]
    with lab.inside(), running(command, folder / "log", lambda: network.listens(lab.BRIDGE_IP, PORT)):
        yield


class Node:
    def __init__(self, name, control_plane, folder):
        self.name, self.control_plane, self.variables = name, control_plane, folder / "variables.json"
        self.since = int(time.time())

    def role(self, providers, *arguments, check=True, **more):
        # In a file, since -vvv prints the command line.
        variables = {f"credential_provider_{name}": value for name, value in {"providers": providers, **more}.items()}
        self.variables.write_text(json.dumps(variables))
        playbook = Path(__file__).with_name("providers.yml")
        run = play(playbook, "-l", self.name, "-e", f"@{self.variables}", "-vvv", "-D", *arguments, check=check)
        assert_hidden(run.output, PASSWORD)
        return run

    def kubectl(self, *argv, **options):
        return cluster.kubectl("--namespace", NAMESPACE, *argv, host=self.control_plane, **options)

    def pulls(self):
        """Whether a new pod without a pull secret gets to run."""
        spec = {
            "nodeName": self.name,
            "terminationGracePeriodSeconds": 0,
            "containers": [{"name": "web", "image": IMAGE, "imagePullPolicy": "Always"}],
        }
        pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "web-"}, "spec": spec})
        name = eventually(lambda: self.kubectl("create", "-o", "name", "-f", "-", input=pod)).strip()

        def settled():
            state = self.kubectl("get", name, "-o", "jsonpath={.status.containerStatuses[0].state}")
            return state if "running" in state or "no basic auth credentials" in state else None

        state = eventually(settled)
        self.kubectl("delete", name, "--wait=false")
        return "running" in state

    def kubelet(self):
        """An id of its present start, and its command line."""
        pid = sudo(self.name, "systemctl", "show", "--property=MainPID", "--value", "kubelet").strip()
        return pid, sudo(self.name, "cat", f"/proc/{pid}/cmdline").split("\0")

    def is_healthy(self):
        ask = "import urllib.request; print(urllib.request.urlopen('http://127.0.0.1:10248/healthz').read().decode())"
        return sudo(self.name, "python3", "-c", ask).strip() == "ok"

    def has(self, path):
        return exists(self.name, path)

    def shows_the_password(self):
        journal = sudo(self.name, "journalctl", "--output=export", f"--since=@{self.since}")
        readable = holding_secrets(self.name, ["/etc", "/var/lib/boatyard", "/usr/local/lib"], PASSWORD)
        return readable + leaks.found(journal, PASSWORD)


def prepared(node):
    kubeadm.trust_registry(node.name, REGISTRY, f"https://{REGISTRY}")
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}
    node.kubectl("apply", "-f", "-", input=json.dumps(namespace))
    return node


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return prepared(Node("node2", "cp1", tmp_path_factory.mktemp("ours")))


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    return prepared(Node("node4", "node4", tmp_path_factory.mktemp("theirs")))


@pytest.fixture
def from_url():
    yield served_as("lab-provider")
    (lab.FILES_ROOT / "lab-provider").unlink()


def test_a_pod_pulls_while_the_provider_is_installed_and_only_then(ours):
    assert not ours.pulls()
    before = ours.kubelet()
    assert ours.role([FROM_FILE], "--check").changed
    assert (ours.kubelet(), ours.has(CONFIG), ours.has(f"{BIN_DIR}/lab-provider")) == (before, False, False)

    assert "lab-provider gave a login" in ours.role([FROM_FILE], probe=[IMAGE]).output
    assert ours.pulls()
    assert not ours.shows_the_password()

    installed = ours.kubelet()
    again = ours.role([FROM_FILE])
    assert (again.changed, ours.kubelet(), again.output.count("Using module file")) == ({}, installed, 1)

    assert ours.role([]).changed
    assert (ours.is_healthy(), ours.kubelet()[1]) == (True, before[1])
    assert (ours.has(CONFIG), ours.has(f"{BIN_DIR}/lab-provider")) == (False, False)
    assert not ours.pulls()


def test_the_same_on_a_node_that_kubeadm_made(theirs, from_url):
    assert not theirs.pulls()
    before = theirs.kubelet()[1]
    theirs.role([from_url])
    assert theirs.pulls()
    theirs.role([], state="absent")
    assert (theirs.is_healthy(), theirs.kubelet()[1]) == (True, before)


def test_providers_that_were_there_keep_working_as_on_eks(theirs, from_url):
    entry = {
        **ENTRY,
        "name": "theirs",
        "apiVersion": "credentialprovider.kubelet.k8s.io/v1",
        "defaultCacheDuration": "1h",
    }
    config = yaml.dump(
        {"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig", "providers": [entry]}
    )
    sudo("node4", "install", "-D", "-m", "600", "/dev/stdin", f"{EKS}/config.yaml", input=config)
    sudo("node4", "install", "-m", "755", "/dev/stdin", f"{EKS}/theirs", input=PROGRAM.read_text())
    flags = f"--image-credential-provider-config={EKS}/config.yaml --image-credential-provider-bin-dir {EKS}"
    put("node4", "/etc/default/kubelet", f'KUBELET_EXTRA_ARGS="{flags}"\n')
    try:
        sudo("node4", "systemctl", "restart", "kubelet")
        added = [{**from_url, "matchImages": ["registry.k8s.io"]}]
        assert "the sandbox image registry.k8s.io/pause" in theirs.role(added).output
        assert theirs.has(f"{EKS}/lab-provider")
        assert f"--image-credential-provider-config={CONFIG}" in theirs.kubelet()[1]
        assert theirs.pulls()
        again = theirs.role(added)
        assert (again.changed, again.output.count("Using module file")) == ({}, 1)

        # Their entries are copied unchecked, so this one reaches the kubelet.
        sudo("node4", "sed", "-i", "s/ 1h/ -1h/", f"{EKS}/config.yaml")
        refused = theirs.role(added, check=False)
        assert "running again on its previous files" in refused.output
        assert "defaultCacheDuration" in refused.output
        assert (refused.ok, theirs.is_healthy()) == (False, True)
        sudo("node4", "sed", "-i", "s/ -1h/ 1h/", f"{EKS}/config.yaml")

        theirs.role([])
        assert sudo("node4", "ls", "-A", EKS).split() == ["config.yaml", "theirs"]
        assert (theirs.is_healthy(), sudo("node4", "cat", f"{EKS}/config.yaml")) == (True, config)
    finally:
        put("node4", "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=\n")
        sudo("node4", "rm", "-r", EKS)
