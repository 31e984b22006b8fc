"""Who gets what on a kubelet's port."""

import http.client
import json
import ssl
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._pki import x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import Certificate

from tests import lab

from . import cluster, saved_clusters
from .cluster import eventually, kubectl, refusal, sudo
from .host_files import files
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended

NODE, NAMESPACE, UNIT = "node2", "kubelet-auth", "boatyard-kubelet-auth"
BUNDLE = "/etc/kubernetes/kubelet-client-ca.crt"
VARIABLES = {
    "kubelet_auth_client_ca_configmap": {"namespace": NAMESPACE, "name": "clients", "key": "ca.crt"},
    "kubelet_auth_interval": "2s",
    "kubelet_auth_metrics_readers": [
        {"kind": "ServiceAccount", "namespace": NAMESPACE, "name": "reader"},
        {"kind": "User", "name": "scraper"},
    ],
}


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)


def role(*arguments, **variables):
    playbook = Path(__file__).with_name("kubelet_auth.yml")
    return play(playbook, "--limit", NODE, *arguments, **{**VARIABLES, **variables})


def publish(text):
    metadata = {"namespace": NAMESPACE, "name": "clients"}
    configmap = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"ca.crt": text}}
    kubectl("apply", "-f", "-", input=json.dumps(configmap))


def started():
    return sudo(NODE, "systemctl", "show", "--value", "-p", "InvocationID", "kubelet")


def journal():
    return sudo(NODE, "journalctl", "-o", "cat", "-u", UNIT, "-n", "20")


def rights():
    kinds = "roles,rolebindings,clusterroles,clusterrolebindings"
    return cluster.get(kinds, "-A", "-l", "boatyard.kube/kubelet-auth")["items"]


class Port:
    """The kubelet's port, and two CAs with a client each."""

    def __init__(self, folder):
        self.folder, self.cluster_ca = folder, sudo("cp1", "cat", "/etc/kubernetes/pki/ca.crt")
        self.old, self.new = self._authority("old"), self._authority("new")

    def _authority(self, name):
        ca_key, key_pem = x509.load_key(x509.new_key("ecdsa-p256")), x509.new_key("ecdsa-p256")
        ca, wanted = x509.new_authority(name, ca_key, 2), Certificate(name, "scraper", ["client"])
        request = x509.new_request(wanted, x509.load_key(key_pem))
        (self.folder / name).write_text(x509.sign(wanted, request, x509.load_certificate(ca), ca_key) + key_pem)
        return ca

    def status(self, path="/metrics", token="", client=""):
        context = ssl.create_default_context(cadata=self.cluster_ca)
        if client:
            context.load_cert_chain(self.folder / client)
        connection = http.client.HTTPSConnection(lab.host(NODE).address, 10250, context=context, timeout=10)
        try:
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
            return connection.getresponse().status
        except OSError:
            return None
        finally:
            connection.close()


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    port = Port(tmp_path_factory.mktemp("clients"))
    kubectl("create", "namespace", NAMESPACE)
    for account in ("reader", "nobody"):
        kubectl("create", "serviceaccount", "-n", NAMESPACE, account)
    publish(port.cluster_ca + port.old)
    return port


def test_check_mode_foresees_the_first_run(port):
    before = files([NODE])
    foreseen = role("--check", "--diff")
    assert (files([NODE]), rights()) == (before, [])
    assert "(old)" in foreseen.output
    assert role().changed == foreseen.changed == {NODE: 2}


def test_the_port_asks_who_calls_and_what_they_may_do(port):
    reader, nobody = (kubectl("create", "token", "-n", NAMESPACE, name).strip() for name in ("reader", "nobody"))
    assert port.status() == 401
    assert port.status(token=nobody) == 403
    assert port.status(token=reader) == 200
    assert port.status("/pods", token=reader) == 403
    assert (port.status(client="old"), port.status(client="new")) == (200, 401)
    assert kubectl("get", "--raw", f"/api/v1/nodes/{NODE}/proxy/healthz") == "ok"


def test_a_node_may_read_no_other_configmap(port):
    asked = ("get", "configmap", "-n", NAMESPACE, "kube-root-ca.crt", "--kubeconfig=/etc/kubernetes/kubelet.conf")
    assert "Forbidden" in refusal("cp1", "sudo", "kubectl", *asked)


def test_the_configmap_is_followed_without_a_run(port):
    before = started()
    publish(port.cluster_ca + port.new)
    eventually(lambda: started() != before, 30)
    eventually(lambda: (port.status(client="old"), port.status(client="new")) == (401, 200), 30)


def test_an_invalid_update_leaves_the_last_good_ca(port):
    before = started()
    publish(port.cluster_ca + port.old[:200])
    eventually(lambda: "the last good client CA stays" in journal(), 30)
    assert sudo(NODE, "cat", BUNDLE) == port.cluster_ca + port.new
    assert (port.status(client="new"), started()) == (200, before)
    publish(port.cluster_ca + port.new)


def test_neither_the_role_nor_a_plain_bootstrap_fights_the_timer(port):
    before = started()
    assert role().changed == {}
    bootstrap("--limit", NODE)
    assert bootstrap("--limit", NODE, kubelet_auth_enabled=True, **VARIABLES).changed == {}
    assert (port.status(client="new"), started()) == (200, before)


def test_a_virtual_kubelet_registers_and_reviews(port):
    folder = "/etc/virtual-kubelet/ghost"
    virtual = {"kubelet_auth_virtual_name": "ghost"}
    before = started()
    assert role("--check", **virtual).changed
    role(**virtual)
    assert role(**virtual).changed == {}
    assert sudo(NODE, "cat", f"{folder}/client-ca.crt") == port.cluster_ca + port.new
    serving = x509.load_certificate(sudo(NODE, "cat", f"{folder}/server.crt"))
    assert lab.host(NODE).address in str(list(serving.extensions))
    identity = port.folder / "ghost"
    identity.write_text(sudo(NODE, "cat", f"{folder}/client.crt", f"{folder}/client.key"))
    context = ssl.create_default_context(cadata=sudo(NODE, "cat", f"{folder}/ca.crt"))
    context.load_cert_chain(identity)
    server = json.loads(sudo(NODE, "cat", f"{folder}/kubeconfig"))["clusters"][0]["cluster"]["server"]
    api = http.client.HTTPSConnection(server.removeprefix("https://"), context=context, timeout=10)

    def create(path, body):
        api.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        response = api.getresponse()
        answer = json.load(response)
        assert response.status == 201, answer
        return answer

    create("/api/v1/nodes", {"metadata": {"name": "ghost"}})
    kubectl("delete", "node", "ghost")
    token = kubectl("create", "token", "-n", NAMESPACE, "reader").strip()
    user = create("/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})["status"]["user"]
    asked = {"verb": "get", "resource": "nodes", "subresource": "metrics", "name": "ghost"}
    review = {"spec": {"user": user["username"], "resourceAttributes": asked}}
    assert create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]

    role(kubelet_auth_enabled=False, **virtual)
    assert sudo(NODE, "ls", "-A", folder) == ""
    assert "ghost" not in str(rights())
    # The real kubelet still needs what the two shared.
    assert ("scraper" in str(rights()), started()) == (True, before)


def test_turning_it_off_removes_everything(port):
    role(kubelet_auth_enabled=False)
    assert rights() == []
    assert sudo(NODE, "find", "/etc", "/var/lib/boatyard", "-name", "*boatyard*auth*", "-o", "-path", BUNDLE) == ""
    assert (port.status(), port.status(client="new")) == (401, 401)
    assert kubectl("get", "--raw", f"/api/v1/nodes/{NODE}/proxy/healthz") == "ok"
