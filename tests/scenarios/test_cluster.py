"""A cluster built with no variable of the user's works and is secure, and takes a rerun, a rollback and a change."""

import base64
import json
import re
import ssl
import stat
import time
import urllib.error
import urllib.request

import pytest

from tests import charts, lab
from tests.leaks import PRIVATE_KEY, assert_hidden

from . import certificates, cis, molecule
from .cluster import (
    HOSTS,
    ask_service,
    attempt,
    control_plane_secrets,
    eventually,
    get,
    invocations,
    journals,
    kubectl,
    ready_nodes,
    refusal,
    restarted,
    restarted_beside_leaders,
    running_pod,
    start_workload,
    sudo,
)
from .host_files import files, holding_secrets
from .playbooks import bootstrap

PKI = "/etc/kubernetes/pki"


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    molecule.run_scenario("default")


def etcdctl(*argv, client="etcd/healthcheck-client"):
    identity = (f"--cacert={PKI}/etcd/ca.crt", f"--cert={PKI}/{client}.crt", f"--key={PKI}/{client}.key")
    return attempt("cp1", "sudo", "etcdctl", "--command-timeout=2s", *identity, *argv)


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


def test_the_cis_checks_hold_that_cannot_break_a_workload_and_changes_are_audited():
    assert (cis.failed("cp1"), cis.failed("node1")) == ({"1.1.16", "1.1.18", "1.1.19", "1.2.30"}, set())
    events = map(json.loads, sudo("cp1", "grep", "/deployments", "/var/log/kube-apiserver/audit.log").splitlines())
    assert ("kubernetes-admin", "create") in {(event["user"]["username"], event["verb"]) for event in events}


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
    assert "cp1" in etcdctl("member", "list").stdout
    assert "context deadline exceeded" in etcdctl("member", "list", client=client).stderr


def test_a_node_may_not_change_another_or_read_its_secrets():
    as_node = ("sudo", "kubectl", "--kubeconfig=/etc/kubernetes/kubelet.conf")
    assert "forbidden" in refusal("cp1", *as_node, "label", "node", "node1", "a=b")
    assert "forbidden" in refusal("cp1", *as_node, "get", "secret", "canary")
    restricted = refusal("cp1", *as_node, "label", "node", "cp1", "node-restriction.kubernetes.io/a=b")
    assert "not allowed to modify labels" in restricted


def test_the_control_plane_does_not_run_as_root():
    users = sudo("cp1", "ps", "-o", "user:30=", "-C", "etcd,kube-apiserver,kube-controller-manager,kube-scheduler")
    assert sorted(users.split()) == ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"]


def test_a_worker_holds_only_its_own_keys_and_no_key_is_readable():
    keys = sudo("node1", "find", PKI, "-name", "*.key*", "-printf", "%P\n").split()
    assert set(keys) == {
        "kubelet.key",
        *(f"{name}-client.key" for name in ("kube-proxy", "kubelet", "renewal", "routes")),
    }
    search = ("cp1", ["/etc/kubernetes", "/var/lib/boatyard"], PRIVATE_KEY, "key-data", '"secret"')
    assert holding_secrets(*search) == []
    kept = {f"{PKI}/ca.key", f"{PKI}/encryption.json", "/etc/kubernetes/admin.conf"}
    assert kept <= set(holding_secrets(*search, readable_by_all=False))


def test_no_journal_holds_a_key():
    assert_hidden(journals(HOSTS), *control_plane_secrets())


def test_a_rerun_changes_and_restarts_nothing():
    units, written = invocations(), files()
    rerun = bootstrap("-vvv")
    assert rerun.changed == {}
    assert set(re.findall(r"Using module file \S+/(\w+)\.py", rerun.output)) == {"host_state", "dry_run"}
    assert "skipping:" not in rerun.output
    assert f"Kubernetes {lab.KUBE_VERSION} is running, and its nodes are Ready." in rerun.output
    assert "Nodes: cp1 (control plane), node1, node2" in rerun.output
    assert bootstrap("--check", "--diff").changed == {}
    assert restarted(units) == set()
    assert files() == written


def test_a_flag_that_breaks_a_component_is_reported_and_undone():
    unit = "/etc/systemd/system/kube-scheduler.service"
    command = ("ps", "-ww", "-o", "args", "-C", "kube-scheduler")
    before, running = sudo("cp1", "cat", unit), sudo("cp1", *command)
    run = bootstrap(check=False, scheduler_extra_args={"config": "/etc/os-release"})
    assert not run.ok
    assert re.search(r"^\[ERROR\].* kube-scheduler.service exited: .*cannot unmarshal string", run.output, re.M)
    assert run.output.count("the log of the failure ends:\n") == 1
    assert "running again on its previous files" in run.output
    assert sudo("cp1", "cat", unit) == before
    assert sudo("cp1", *command) == running


def test_check_mode_foretells_a_change_and_makes_none(tmp_path, tmp_path_factory):
    # The chart comes with this change, because the gate has no time for runs of its own.
    values = {"image": "lab/web:1", "password": "chart-Xq7vTz"}
    change = {
        "addons_charts": {"shop": {"chart": charts.shop(tmp_path_factory.mktemp("chart")), "values": values}},
        "apiserver_extra_sans": ["api.example.org"],
        "apiserver_verbosity": 1,
        "kubelet_labels": {"node-role.kubernetes.io/batch": ""},
        "addons_coredns_replicas": 3,
        "kube_admin_kubeconfig": str(tmp_path / "new" / "admin.conf"),
    }
    units, written = invocations(), files()
    predicted = bootstrap("--check", "--diff", "-vvv", **change)
    assert "issue /etc/kubernetes/pki/apiserver.crt: its SANs changed" in predicted.output
    assert "restart kube-apiserver.service" in predicted.output
    assert "install Helm release default/shop" in predicted.output
    assert (restarted(units), files(), list(tmp_path.iterdir())) == (set(), written, [])
    assert get("-n", "kube-system", "deploy/coredns")["spec"]["replicas"] == 2

    done = bootstrap("--diff", "-vvv", **change)
    assert restarted_beside_leaders(units) == {("cp1", "kube-apiserver")}
    assert set(re.findall(r"restart (\S+)\.service", done.output)) == {"kube-apiserver"}
    # Signing and installing are two more tasks than check mode has, and one of them writes.
    assert done.changed == {**predicted.changed, "cp1": predicted.changed["cp1"] + 1}
    assert_hidden(predicted.output + done.output, values["password"], *control_plane_secrets())
    (release,) = json.loads(sudo("cp1", "helm", "list", "-o", "json"))
    assert (release["name"], release["revision"], release["status"]) == ("shop", "1", "deployed")
    assert get("deploy/shop")["status"]["readyReplicas"] == 1

    saved = tmp_path / "new" / "admin.conf"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    listed = lab.run("kubectl", "--kubeconfig", saved, "--cache-dir", tmp_path, "get", "nodes", "--no-headers").stdout
    assert listed.count("batch") == 3


def test_certificates_past_half_of_their_life_renew_themselves():
    certificates.backdate("cp1", "node1", days_left=150)
    units = invocations()
    for host in ("node1", "cp1", "node1"):
        sudo(host, "systemctl", "start", "boatyard-renewer.service")
    for host in ("cp1", "node1"):
        assert min(certificates.ends(host).values()) > time.time() + 364 * 86400
    assert {(host, unit) for host, unit in restarted(units) if host != "cp1"} == {
        ("node1", "kubelet"),
        ("node1", "kube-proxy"),
    }
    assert {("cp1", "etcd"), ("cp1", "kube-apiserver")}.isdisjoint(restarted(units))
    assert eventually(lambda: kubectl("logs", "deployment/client")) == "started\n"
