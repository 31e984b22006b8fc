"""A cluster built with no variable of the user's: it works, and it is secure."""

import base64
import json
import ssl
import urllib.error
import urllib.request

import pytest

from tests import lab

from .cluster import HOSTS, ask_service, get, journals, kubectl, ready_nodes, running_pod, start_workload, sudo

PKI = "/etc/kubernetes/pki"


def etcdctl(*argv, client="etcd/healthcheck-client", **options):
    identity = (f"--cacert={PKI}/etcd/ca.crt", f"--cert={PKI}/{client}.crt", f"--key={PKI}/{client}.key")
    return lab.ssh("cp1", "sudo", "etcdctl", "--command-timeout=2s", *identity, *argv, **options)


def test_all_nodes_are_ready_and_only_the_control_plane_is_tainted():
    assert ready_nodes() == list(HOSTS)
    taints = {node["metadata"]["name"]: node["spec"].get("taints") for node in get("nodes")["items"]}
    reserved = [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]
    assert taints == {"cp1": reserved, "node1": None, "node2": None}


def test_a_pod_reaches_a_service_on_the_other_worker_by_name():
    assert start_workload() == running_pod("web")["metadata"]["name"]
    assert [running_pod(app)["spec"]["nodeName"] for app in ("client", "web")] == ["node1", "node2"]


def test_pods_keep_their_address_between_nodes_and_are_masqueraded_outside():
    client = running_pod("client")
    server_ip = running_pod("web")["status"]["podIP"]
    ask_service(f"http://{server_ip}:8080")
    assert f"src={client['status']['podIP']} dst={server_ip}" in sudo("node2", "conntrack", "-L")
    # The lab's services have no route back to a pod's own address.
    assert "Package:" in ask_service(f"{lab.FILES_URL}/apt/Packages")


def test_logs_and_exec_work_with_the_kubelet_verified():
    assert f"--kubelet-certificate-authority={PKI}/ca.crt" in sudo(
        "cp1", "ps", "-ww", "-o", "args", "-C", "kube-apiserver"
    )
    assert kubectl("logs", "deploy/client") == "started\n"
    assert kubectl("exec", "deploy/client", "--", "echo", "inside") == "inside\n"


def test_the_kubelet_has_a_signed_certificate_and_refuses_anonymous_requests():
    context = ssl.create_default_context(cadata=sudo("cp1", "cat", f"{PKI}/ca.crt"))
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(f"https://{lab.host('node1').address}:10250/pods", context=context)
    assert refusal.value.code == 401


def test_secrets_are_encrypted_in_etcd():
    kubectl("delete", "secret", "canary", "--ignore-not-found")
    kubectl("create", "secret", "generic", "canary", "--from-literal=word=plainly-visible")
    (stored,) = json.loads(etcdctl("get", "/registry/secrets/default/canary", "-w", "json").stdout)["kvs"]
    assert base64.b64decode(stored["value"]).startswith(b"k8s:enc:secretbox:v1:")
    assert b"plainly-visible" not in base64.b64decode(stored["value"])


@pytest.mark.parametrize("client", ["super-admin", "front-proxy-client"])
def test_no_other_authority_opens_etcd(client):
    sudo("cp1", "ls", f"{PKI}/{client}.crt", f"{PKI}/{client}.key")
    assert etcdctl("member", "list", client=client, check=False).returncode != 0


def test_a_node_may_not_change_another_or_read_its_secrets():
    as_node = ("sudo", "kubectl", "--kubeconfig=/etc/kubernetes/kubelet.conf")
    assert "forbidden" in lab.ssh("cp1", *as_node, "label", "node", "node1", "a=b", check=False).stderr
    assert "forbidden" in lab.ssh("cp1", *as_node, "get", "secret", "canary", check=False).stderr
    restricted = lab.ssh("cp1", *as_node, "label", "node", "cp1", "node-restriction.kubernetes.io/a=b", check=False)
    assert "not allowed to modify labels" in restricted.stderr


def test_the_control_plane_does_not_run_as_root():
    users = sudo("cp1", "ps", "-o", "user:30=", "-C", "etcd,kube-apiserver,kube-controller-manager,kube-scheduler")
    assert sorted(users.split()) == ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"]


def test_a_worker_holds_only_its_own_keys_and_no_key_is_readable():
    keys = sudo("node1", "find", PKI, "-name", "*.key*", "-printf", "%P\n").split()
    assert sorted(keys) == ["kube-proxy-client.key", "kubelet-client.key", "kubelet.key", "routes-client.key"]
    readable = lab.ssh(
        "cp1", "grep", "-rlE", 'PRIVATE KEY|key-data|"secret"', "/etc/kubernetes", "/var/lib/boatyard", check=False
    )
    assert readable.stdout == ""


def test_no_journal_holds_a_key():
    assert "PRIVATE KEY" not in journals(HOSTS)
