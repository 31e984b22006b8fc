"""examples/production on three control planes: what it promises, changes that break, a lost host, and a restore."""

import json
import time
from contextlib import closing

import pytest
import yaml

from tests import lab
from tests.lab import hosts
from tests.leaks import assert_hidden

from . import cis, metrics, runtimes
from .cluster import eventually, get, invocations, journals, kubectl, refusal, restarted, restarted_beside_leaders, sudo
from .host_files import find
from .production import AUDIT_TOKEN, DEFAULT_CLASS, VIP, Production

pytestmark = pytest.mark.extended

CONTROL_PLANES, WORKER = ["cp1", "cp2", "cp3"], "node1"
# kube_metrics_address: node is the example's one deviation.
OF_METRICS = {"1.3.7", "1.4.2", "4.3.1"}
WEBHOOK = "/etc/kubernetes/audit-webhook.conf"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    with closing(Production(tmp_path_factory.mktemp("example"))) as made:
        yield made


def pod(name, container=(), **spec):
    containers = [{"name": "web", "image": "lab/web:1", **dict(container)}]
    spec = {"containers": containers, "terminationGracePeriodSeconds": 1, **spec}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})


def as_user(example, token, *argv, **options):
    server = (f"--server=https://{VIP}:6443", "--insecure-skip-tls-verify", "--kubeconfig=/dev/null")
    return lab.run(lab.tool("kubectl"), *server, f"--token={token}", *argv, **options)


def check_login_and_audit(example, control_planes, user):
    token = example.provider.token(user, "cluster-viewers")
    assert "kube-system" in eventually(lambda: as_user(example, token, "get", "namespaces").stdout)
    assert "Forbidden" in as_user(example, token, "get", "secrets", check=False).stderr
    foreign = example.provider.token(user, "cluster-viewers", audience="another")
    assert "must be logged in" in as_user(example, foreign, "get", "namespaces", check=False).stderr

    def of_user(events):
        asked = (event for event in events if event["user"].get("username") == f"oidc:{user}" and "objectRef" in event)
        return {(event["objectRef"]["resource"], event["responseStatus"]["code"]) for event in asked}

    logs = "".join(sudo(host, "cat", "/var/log/kube-apiserver/audit.log") for host in control_planes)
    wanted = {("namespaces", 200), ("secrets", 403)}
    assert of_user(json.loads(line) for line in logs.splitlines() if user in line) == wanted
    collected = example.provider.events
    eventually(lambda: of_user(event for header, event in collected if header == f"Bearer {AUDIT_TOKEN}") == wanted)


def check_admission_and_scheduling(host, name):
    privileged = pod("privileged", {"securityContext": {"privileged": True}})
    assert 'violates PodSecurity "baseline' in refusal(host, "sudo", "kubectl", "create", "-f", "-", input=privileged)
    kubectl("create", "-f", "-", input=pod(name, schedulerName="bin-packing"), host=host)
    eventually(lambda: get("pod", name, host=host)["status"]["phase"] == "Running")
    selector = f"--field-selector=involvedObject.name={name},reason=Scheduled"
    assert [event["reportingComponent"] for event in get("events", selector, host=host)["items"]] == ["bin-packing"]


def test_one_run_builds_it_and_a_second_changes_nothing(example):
    example.boot(CONTROL_PLANES, [WORKER])
    first = example.play("bootstrap", "--diff")
    assert "[WARNING]" not in first.output
    assert_hidden(first.output + journals(CONTROL_PLANES), AUDIT_TOKEN)
    assert json.loads(example.kubeconfig.read_text())["clusters"][0]["cluster"]["server"] == f"https://{VIP}:6443"
    assert example.play("bootstrap").changed == {}
    assert sudo("cp2", "stat", "-c", "%U %a", WEBHOOK) == "kube-apiserver 600\n"
    assert find(WORKER, ["/etc/kubernetes"], "-name", "audit*") == []
    assert len(sudo("cp2", "etcdctl", "member", "list").splitlines()) == 3
    assert get("storageclass", "local-path")["metadata"]["annotations"].items() >= DEFAULT_CLASS.items()
    (coredns,) = get("-n", "kube-system", "deploy/coredns")["spec"]["template"]["spec"]["containers"]
    assert coredns["resources"]["limits"] == {"memory": "300Mi"}


def test_a_token_logs_in_and_its_requests_are_audited(example):
    check_login_and_audit(example, CONTROL_PLANES, "ada")


def test_a_privileged_pod_is_refused_and_the_second_profile_places_a_pod():
    check_admission_and_scheduling("cp1", "packed")


def test_prometheus_has_every_target_up_and_a_pod_runs_under_crun():
    everywhere = [(job, host) for job in ("kubelet", "cadvisor", "kube-proxy") for host in (*CONTROL_PLANES, WORKER)]
    jobs = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
    wanted = [*everywhere, *((job, host) for job in jobs for host in CONTROL_PLANES)]
    assert metrics.scraped_targets() == dict.fromkeys(wanted, "up")
    assert runtimes.run_under_crun() == WORKER


def test_the_benchmarks_checks_hold_but_for_the_metrics():
    assert len(cis.results("cp1")) == cis.SCORED
    assert [cis.failed(host) for host in (*CONTROL_PLANES, WORKER)] == [OF_METRICS] * 3 + [{"4.3.1"}]


def test_a_broken_policy_restarts_nothing(example):
    before = invocations(CONTROL_PLANES)
    run = example.play("bootstrap", check=False, apiserver_audit_policy={"rules": [{"level": "Loud"}]})
    assert not run.ok
    assert "apiserver_audit_policy: kube-apiserver says" in run.words
    assert "Loud" in run.words
    assert restarted(before) == set()
    assert example.kubectl("get", "--raw=/readyz").stdout == "ok"


def test_a_broken_file_that_a_file_names_is_rolled_back_on_the_first_host(example):
    before, authority = invocations(CONTROL_PLANES), example.folder / "files/ca.pem"
    files = yaml.safe_load((example.folder / "group_vars/all/security.yml").read_text())["host_files"]
    run = example.play("bootstrap", check=False, host_files=[files[0], {"dest": files[1]["dest"], "content": "no PEM"}])
    assert not run.ok
    assert "It is running again on its previous files" in run.words
    assert [unit for _, unit in restarted_beside_leaders(before)] == ["kube-apiserver"]
    assert {sudo(host, "cat", files[1]["dest"]) for host in CONTROL_PLANES} == {authority.read_text()}
    assert example.kubectl("get", "--raw=/readyz").stdout == "ok"


def test_an_edit_on_a_host_shows_as_drift_and_the_next_run_undoes_it(example):
    edited = [WEBHOOK, "/etc/kubernetes/boatyard/scheduler-config.json"]
    sudo("cp2", "tee", "-a", *edited, input="\n")
    report = example.play("status").words
    assert all(path in report for path in edited)
    assert example.play("bootstrap").changed.keys() == {"cp2"}


def test_the_saved_kubeconfig_is_served_within_10_s_of_the_holders_loss(example):
    (holder,) = (host for host in CONTROL_PLANES if f" {VIP}/" in sudo(host, "ip", "address"))
    assert example.kubectl("get", "namespaces").returncode == 0
    lost = time.monotonic()
    hosts.kill(lab.host(holder))
    eventually(lambda: example.kubectl("--request-timeout=1s", "get", "namespaces").stdout)
    seconds = time.monotonic() - lost
    print(f"served again after {seconds:.1f} s")
    assert seconds < 10
    assert any(f" {VIP}/" in sudo(host, "ip", "address") for host in CONTROL_PLANES if host != holder)


def test_it_is_backed_up_without_that_host_and_restored_onto_empty_hosts(example):
    assert_hidden(example.play("backup", "-vvv").output, AUDIT_TOKEN)
    saved, control_planes = example.kubeconfig.read_text(), ["cp4", "cp5", "cp6"]
    example.boot(control_planes, ["node2"])
    assert_hidden(example.play("restore", "-vvv").output, AUDIT_TOKEN)
    example.kubeconfig.write_text(saved)
    assert "metrics-server" in example.kubectl("get", "deployments", "--all-namespaces").stdout
    check_login_and_audit(example, control_planes, "grace")
    check_admission_and_scheduling("cp4", "packed-again")
    assert runtimes.run_under_crun(host="cp4") == "node2"
    assert cis.failed("cp5") == OF_METRICS
