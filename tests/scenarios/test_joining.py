"""An empty host joins the running cluster with nothing but a token."""

import base64
import json
import ssl
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests import lab
from tests.lab import hosts, inventory
from tests.leaks import assert_hidden
from tests.serving_requests import signing_request

from . import kubeadm, saved_clusters
from .cluster import eventually, get, journals, kubectl, put, sudo
from .playbooks import play

pytestmark = pytest.mark.extended

HERE = Path(__file__).parent
NEWCOMER, APPROVER = "node3", "boatyard-csr-approver"
GIVEN = "brief1.q7m2x9k4w1z8p5r3"
ON = {"joining_enabled": True, "joining_approval_seconds": 2}
SERVER = f"https://{lab.host('cp1').address}:6443"
OBJECTS = ("get", "clusterroles,clusterrolebindings,roles,rolebindings,configmaps", "-n", "kube-public", "-o", "name")


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    saved_clusters.start(saved_clusters.TwoWorkers)


def joining(*arguments, **variables):
    return play(HERE / "joining.yml", *arguments, **variables)


def tokens(*arguments, **variables):
    return play(HERE / "tokens.yml", *arguments, **variables)


def prepare_newcomer():
    lab.up(NEWCOMER)
    # Out of every play's reach.
    inventory.write([host for host in hosts.existing() if host.name != NEWCOMER])
    for name in ("kubelet", "kubeadm"):
        kubeadm.fetch_program(NEWCOMER, name, "/usr/bin")
    kubeadm.fetch_containerd(NEWCOMER)
    sudo(NEWCOMER, "systemd-run", "--unit=containerd", "--service-type=notify", "/usr/bin/containerd")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    objects, handed = kubectl(*OBJECTS), tmp_path_factory.mktemp("joining") / "token.json"
    with ThreadPoolExecutor() as pool:
        prepared = pool.submit(prepare_newcomer)
        output = joining("-vvv", "--diff", **ON).output
        output += tokens("-vvv", "--diff", into=str(handed), brief_ttl="1s").output
        prepared.result()
    authority = sudo("cp1", "cat", "/etc/kubernetes/pki/ca.crt")
    return SimpleNamespace(minted=json.loads(handed.read_text()), output=output, objects=objects, ca=authority)


def status_with(token, cluster):
    request = urllib.request.Request(
        f"{SERVER}/apis/certificates.k8s.io/v1/certificatesigningrequests", headers={"Authorization": f"Bearer {token}"}
    )
    handler = urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=cluster.ca))
    try:
        with lab.inside(), urllib.request.build_opener(urllib.request.ProxyHandler({}), handler).open(request) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        error.close()
        return error.code


def approvers_log():
    return sudo("cp1", "journalctl", "-q", "-o", "cat", "-t", APPROVER)


def test_kubeadms_discovery_accepts_the_token_its_signature_and_the_pin(cluster):
    def discover(pin):
        done = lab.ssh(
            NEWCOMER,
            *("sudo", "sh", "-c", 'kubeadm join phase preflight --token="$(cat)" "$@"', "sh"),
            *(SERVER.removeprefix("https://"), f"--discovery-token-ca-cert-hash={pin}"),
            *("--ignore-preflight-errors=all", "--v=1"),
            input=cluster.minted["token"],
            check=False,
            timeout=60,
        )
        return done.stdout + done.stderr

    # What follows discovery needs kubeadm's own ConfigMaps.
    (pin,) = cluster.minted["ca_cert_hashes"]
    assert "signature and contents are valid and TLS certificate validates against pinned roots" in discover(pin)
    assert "none of the public keys" in discover("sha256:" + "0" * 64)


def test_a_kubelet_joins_and_serves_with_no_playbook_run(cluster):
    bootstrap = json.loads(get("configmap", "-n", "kube-public", "cluster-info")["data"]["kubeconfig"])
    bootstrap["clusters"][0]["name"] = "joined"
    bootstrap |= {
        "users": [{"name": "token", "user": {"token": cluster.minted["token"]}}],
        "contexts": [{"name": "joining", "context": {"cluster": "joined", "user": "token"}}],
        "current-context": "joining",
    }
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": "/root/ca.crt"}},
        "cgroupDriver": "systemd",
        "failCgroupV1": False,
        "registerWithTaints": [{"key": "newcomer", "effect": "NoSchedule"}],
        "serverTLSBootstrap": True,
    }
    for name, content in {
        "ca.crt": cluster.ca,
        "bootstrap": json.dumps(bootstrap),
        "config": json.dumps(config),
    }.items():
        put(NEWCOMER, f"/root/{name}", content)
    sudo(
        NEWCOMER,
        *("systemd-run", "--unit=kubelet", "/usr/bin/kubelet", f"--node-ip={lab.host(NEWCOMER).address}"),
        *("--config=/root/config", "--bootstrap-kubeconfig=/root/bootstrap", "--kubeconfig=/root/kubelet.conf"),
    )
    # The API server verifies the kubelet's certificate.
    assert eventually(lambda: kubectl("get", "--raw", f"/api/v1/nodes/{NEWCOMER}/proxy/healthz"), 60) == "ok"
    assert f"of 'system:node:{NEWCOMER}'" in approvers_log()


def test_bad_requests_stay_pending_and_are_logged_once(cluster):
    def ask(name, sans):
        spec = {
            "request": base64.b64encode(signing_request(f"system:node:{NEWCOMER}", sans)).decode(),
            "signerName": "kubernetes.io/kubelet-serving",
            "usages": ["digital signature", "server auth"],
        }
        kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
        return {**kind, "metadata": {"name": name}, "spec": spec}

    def submit(*items):
        who = (f"--as=system:node:{NEWCOMER}", "--as-group=system:nodes")
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        kubectl("create", "--validate=false", "-f", "-", *who, input=listed)

    bad = {
        "api-address": ([lab.host("cp1").address], "is reserved"),
        "api-name": (["kubernetes.default.svc"], "is reserved"),
        "neighbour": ([lab.host("node1").address], "belongs to the Node 'node1'"),
        "outside": (["203.0.113.9"], "joining_allowed_cidrs"),
    }
    submit(*(ask(name, sans) for name, (sans, _) in bad.items()))
    eventually(lambda: all(f"left '{name}'" in approvers_log() for name in bad), 30)
    submit(ask("good", [NEWCOMER]))
    eventually(lambda: get("csr", "good")["status"].get("certificate"), 30)
    log = approvers_log().splitlines()
    for name, (_, reason) in bad.items():
        assert [reason in line for line in log if f"'{name}' of" in line] == [True]
    assert [request["status"] for request in get("csr", *bad)["items"]] == [{}] * len(bad)


def test_an_expired_token_is_refused_and_a_run_renews_it(cluster):
    assert (status_with(cluster.minted["token"], cluster), status_with(GIVEN, cluster)) == (200, 401)
    assert tokens().changed == {"cp1": 1}
    assert eventually(lambda: status_with(GIVEN, cluster) == 200, 30)


def test_a_rerun_changes_nothing(cluster):
    signed = get("configmap", "-n", "kube-public", "cluster-info")["data"]
    assert f"jws-kubeconfig-{cluster.minted['id']}" in signed
    assert joining("--tags=alone", **ON).changed == tokens().changed == {}


def test_no_token_is_in_the_output_or_a_journal(cluster):
    assert f"bootstrap token {cluster.minted['id']}" in cluster.output
    seen = cluster.output + journals(["cp1", NEWCOMER])
    assert_hidden(seen, *(token.partition(".")[2] for token in (cluster.minted["token"], GIVEN)))


def test_turning_it_off_leaves_nothing(cluster):
    assert tokens(state="absent").changed == {"cp1": 2}
    assert joining("--tags=alone").changed == {"cp1": 1}
    assert kubectl(*OBJECTS) == cluster.objects
    assert "bootstrap-token" not in kubectl("get", "secrets", "-n", "kube-system")
    ours = ("(", "-name", "*csr?approver*", "-o", "-name", "boatyard-joining*", ")")
    assert sudo("cp1", "find", "/etc", "/opt/boatyard", "/var/lib/boatyard", *ours) == ""
    assert sudo("cp1", "systemctl", "list-units", "--all", "--no-legend", f"{APPROVER}*", "boatyard-joining*") == ""
