"""rotate_ca on three control planes, killed once in each phase."""

import base64
import json
import secrets

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import pem

from tests import lab

from . import outside
from .cluster import ask_service, bootstrap, eventually, get, journals, killed, kubectl, play, start_workload, sudo

HOSTS = ["cp1", "cp2", "cp3"]
PKI = "/etc/kubernetes/pki"
ROTATE = "boatyard.kube.rotate_ca"
CONSENT = {"rotate_ca_roll_pods": True, "rotate_ca_renew_tokens": True, "rotate_ca_token_grace": 0}
PUBLIC = ("ca.crt", "etcd/ca.crt", "front-proxy-ca.crt", "sa.pub")
# A long-running client, which reads the CA when it starts and its token again and again.
CALLER = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: caller}
spec:
  selector: {matchLabels: {app: caller}}
  template:
    metadata: {labels: {app: caller}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: caller
          image: busybox:1.37
          command: [/kubectl, proxy]
          volumeMounts: [{name: kubectl, mountPath: /kubectl}]
      volumes: [{name: kubectl, hostPath: {path: /usr/local/bin/kubectl}}]
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: stored, annotations: {kubernetes.io/service-account.name: default}}
"""


def read(name, host="cp1"):
    return sudo(host, "cat", f"{PKI}/{name}")


def phase():
    records = [sudo(host, "cat", f"{PKI}/rotation.json", check=False) or '{"serial": 0}' for host in HOSTS]
    return max(map(json.loads, records), key=lambda record: record["serial"])["phase"]


def add_node(name):
    kubectl("create", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}))


def pod_calls_the_api():
    url = "http://127.0.0.1:8001/api/v1/namespaces/default"
    return "Active" in kubectl("exec", "deploy/caller", "--", "wget", "-q", "-O", "-", url)


def stored_token():
    return base64.b64decode(get("secret", "stored").get("data", {}).get("token", "")).decode()


def accepts_token(token):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    answer = kubectl("create", "-o", "json", "-f", "-", input=json.dumps(review))
    return json.loads(answer)["status"].get("authenticated", False)


def accepts_old_admin(host):
    pair = ("--client-certificate=/root/old/admin.crt", "--client-key=/root/old/admin.key")
    server = (f"--server=https://{lab.host(host).address}:6443", f"--certificate-authority={PKI}/ca.crt")
    done = lab.ssh("cp1", "sudo", "kubectl", "--kubeconfig=/dev/null", *server, *pair, "get", "nodes", check=False)
    return done.returncode == 0


def etcd_accepts(folder):
    pair = (f"--cert={folder}/etcd/healthcheck-client.crt", f"--key={folder}/etcd/healthcheck-client.key")
    etcdctl = ("etcdctl", f"--cacert={PKI}/etcd/ca.crt", *pair, "--command-timeout=2s", "--endpoints=127.0.0.1:2379")
    return lab.ssh("cp1", "sudo", *etcdctl, "get", "none", check=False).returncode == 0


@pytest.fixture(scope="module")
def before():
    start_workload("cp2", "cp3")
    kubectl("create", "clusterrolebinding", "callers", "--clusterrole=view", "--group=system:authenticated")
    kubectl("apply", "-f", "-", input=CALLER)
    eventually(pod_calls_the_api)
    sudo("cp1", "cp", "-aT", PKI, "/root/old")
    found = {name: read(name) for name in PUBLIC}
    found["tokens"] = [kubectl("create", "token", "default").strip(), eventually(stored_token)]
    assert all(map(accepts_token, found["tokens"]))
    assert accepts_old_admin("cp1")
    assert etcd_accepts("/root/old")
    return found


@pytest.fixture(scope="module")
def client(before):
    # A bootstrap token is the one credential that no rotation ends.
    name, secret = secrets.token_hex(3), secrets.token_hex(8)
    data = [f"--from-literal={item}" for item in (f"token-id={name}", f"token-secret={secret}")]
    create = ("create", "secret", "generic", f"bootstrap-token-{name}", "--type=bootstrap.kubernetes.io/token")
    kubectl("-n", "kube-system", *create, *data, "--from-literal=usage-bootstrap-authentication=true")
    eventually(lambda: accepts_token(f"{name}.{secret}"))
    with outside.Client(HOSTS, before["ca.crt"], f"{name}.{secret}") as polling:
        yield polling


def test_it_needs_every_host_and_check_mode_begins_nothing(before):
    assert "cp3 is not in the run" in play(ROTATE, "--limit", "cp1,cp2", check=False).output
    assert play(ROTATE, "--check").changed
    assert {read("ca.crt", host) for host in HOSTS} == {before["ca.crt"]}


def test_signing_does_not_switch_while_older_pods_or_unknown_nodes_are_there(client):
    # Before the run: from its first write on, any controller manager that wins the lease publishes the new CA.
    add_node("stranger")
    killed(ROTATE, "Refresh the API server", "^changed")
    assert phase() == "trust"
    client.authorities = read("ca.crt")
    refusal = play(ROTATE, check=False).output
    kubectl("delete", "node", "stranger")
    assert phase() == "trust"
    assert "do not trust the new CA: stranger" in refusal
    listed = refusal.partition("before the new CA was published: ")[2].partition(". ")[0]
    assert "default/caller-" in listed
    assert "coredns" not in listed


def test_a_node_that_joined_after_the_new_ca_was_published_is_no_obstacle(client):
    add_node("latecomer")
    killed(ROTATE, "Enter the phase reissue", "Sign them", "^ok", **CONSENT)
    kubectl("delete", "node", "latecomer")
    assert phase() == "reissue"


def test_an_ordinary_bootstrap_in_between_does_no_harm(client):
    bootstrap()
    assert phase() == "reissue"
    assert eventually(pod_calls_the_api)


def test_the_rotation_ends_though_killed_while_it_retires(client):
    killed(ROTATE, "Enter the phase retire", "Let etcd take up", "^changed", **CONSENT)
    assert phase() == "retire"
    output = play(ROTATE, "-vvv", "--diff", **CONSENT).output
    assert phase() == "done"
    assert "PRIVATE KEY" not in output + journals(HOSTS)
    assert (client.failures, client.answers > 100) == ([], True)


def test_the_old_credentials_are_refused(before):
    assert not any(map(accepts_old_admin, HOSTS))
    assert not any(map(accepts_token, before["tokens"]))
    assert (etcd_accepts("/root/old"), etcd_accepts(PKI)) == (False, True)


def test_nothing_old_is_left(before):
    old = {found for name in PUBLIC for found in pem.fingerprints(before[name])}
    texts = [read(name, host) for host in HOSTS for name in (*PUBLIC, "ca-chain.crt", "rotation.json")]
    texts += [text for item in get("configmaps", "-A")["items"] for text in item.get("data", {}).values()]
    assert old.isdisjoint(pem.fingerprints("".join(texts)))
    assert "PRIVATE KEY" not in "".join(texts)


def test_the_cluster_works_on_the_new_ones():
    assert eventually(ask_service)
    assert eventually(pod_calls_the_api)
    assert accepts_token(stored_token())
    assert bootstrap().changed == {}
