"""Three control planes with clients that a rotation of their CAs must not disturb, and what must hold after it."""

import base64
import json
import secrets

from ansible_collections.boatyard.kube.plugins.module_utils._base import pem

from tests import lab
from tests.leaks import assert_hidden

from . import outside
from .cluster import ask_service, attempt, eventually, get, kubectl, start_workload, sudo
from .host_files import exists
from .playbooks import bootstrap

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


def boot_hosts():
    """They also run workloads."""
    lab.fresh(*HOSTS)
    (lab.INVENTORY / "50-control-planes.yml").write_text(json.dumps({"kube_node": {"hosts": dict.fromkeys(HOSTS)}}))


def read(name, host="cp1"):
    return sudo(host, "cat", f"{PKI}/{name}")


def phase():
    records = [read("rotation.json", host) for host in HOSTS if exists(host, f"{PKI}/rotation.json")]
    return max(map(json.loads, records), key=lambda record: record["serial"])["phase"]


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
    done = attempt("cp1", "sudo", "kubectl", "--kubeconfig=/dev/null", *server, *pair, "get", "nodes")
    assert done.returncode == 0 or "You must be logged in" in done.stderr, done.stderr
    return done.returncode == 0


def etcd_accepts(folder):
    pair = (f"--cert={folder}/etcd/healthcheck-client.crt", f"--key={folder}/etcd/healthcheck-client.key")
    etcdctl = ("etcdctl", f"--cacert={PKI}/etcd/ca.crt", *pair, "--command-timeout=2s", "--endpoints=127.0.0.1:2379")
    done = attempt("cp1", "sudo", *etcdctl, "get", "none")
    assert done.returncode == 0 or "context deadline exceeded" in done.stderr, done.stderr
    return done.returncode == 0


def start_clients():
    """Returns the present public files by name, and under "tokens" two that the present key has signed."""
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


def outside_client():
    # A bootstrap token is the one credential that no rotation ends.
    name, secret = secrets.token_hex(3), secrets.token_hex(8)
    data = [f"--from-literal={item}" for item in (f"token-id={name}", f"token-secret={secret}")]
    create = ("create", "secret", "generic", f"bootstrap-token-{name}", "--type=bootstrap.kubernetes.io/token")
    kubectl("-n", "kube-system", *create, *data, "--from-literal=usage-bootstrap-authentication=true")
    eventually(lambda: accepts_token(f"{name}.{secret}"))
    return outside.Client(HOSTS, read("ca.crt"), f"{name}.{secret}")


def assert_old_credentials_refused(before):
    assert not any(map(accepts_old_admin, HOSTS))
    assert not any(map(accepts_token, before["tokens"]))
    assert (etcd_accepts("/root/old"), etcd_accepts(PKI)) == (False, True)


def assert_nothing_old_left(before):
    old = {found for name in PUBLIC for found in pem.fingerprints(before[name])}
    texts = [read(name, host) for host in HOSTS for name in (*PUBLIC, "ca-chain.crt", "rotation.json")]
    texts += [text for item in get("configmaps", "-A")["items"] for text in item.get("data", {}).values()]
    assert len(old) == len(PUBLIC)
    assert old.isdisjoint(pem.fingerprints("".join(texts)))
    assert_hidden("".join(texts))


def assert_works():
    assert eventually(ask_service)
    assert eventually(pod_calls_the_api)
    assert accepts_token(stored_token())
    assert bootstrap().changed == {}
