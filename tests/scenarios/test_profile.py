"""`kube_profile: cis` comes to three control planes with a virtual address, lasts through their upkeep, and goes."""

import json
from contextlib import closing

import pytest

from tests import lab

from . import certificates, cis
from .cluster import (
    ask_service,
    await_heartbeats,
    containers,
    etcdctl,
    eventually,
    kubectl,
    ready_nodes,
    refusal,
    start_workload,
    sudo,
)
from .identity_provider import IdentityProvider
from .playbooks import bootstrap, play
from .production import VIP
from .rotation import CONSENT, ROTATE

pytestmark = pytest.mark.extended

HOSTS, OLD = ("cp1", "cp2", "cp3"), "1.33.4"
BY_DEFAULT = {"1.1.16", "1.1.18", "1.1.19", "1.2.30"}
PRIVILEGED = ("run", "privileged", "--image=lab/web:1", "--privileged", "--dry-run=server")


def set_variables(**variables):
    variables = {"kube_api_vip": VIP, **variables}
    inventory = {"all": {"vars": variables, "children": {"kube_node": {"hosts": dict.fromkeys(HOSTS)}}}}
    (lab.INVENTORY / "50-profile.yml").write_text(json.dumps(inventory))


def check_working():
    assert etcdctl("cp1", "endpoint", "health", "--cluster", "-w", "json").count('"health":true') == 3
    assert eventually(ask_service).startswith("web-")


def test_one_run_makes_all_checks_hold_and_restarts_no_pod():
    lab.fresh(*HOSTS)
    lab.add_kubernetes(OLD)
    set_variables(kube_version=OLD)
    assert bootstrap("--check", kube_profile="cis").changed.keys() == set(HOSTS)
    bootstrap()
    start_workload("cp1", "cp2")
    assert cis.failed("cp1") == BY_DEFAULT
    running = containers("cp2")
    set_variables(kube_profile="cis", kube_version=OLD)
    bootstrap()
    assert [cis.results(host) for host in HOSTS] == [dict.fromkeys(cis.results("cp1"), True)] * 3
    assert sudo("cp1", "ps", "-o", "uid=", "-C", "etcd,kube-apiserver,kube-scheduler").split().count("0") == 0
    assert "violates PodSecurity" in refusal("cp1", "sudo", "kubectl", *PRIVILEGED)
    kubectl("--namespace=kube-system", *PRIVILEGED)
    assert containers("cp2") == running
    assert bootstrap().changed == {}
    check_working()


def test_it_is_upgraded():
    set_variables(kube_profile="cis")
    play("boatyard.kube.upgrade")
    assert json.loads(kubectl("get", "--raw=/version"))["gitVersion"].startswith(f"v{lab.KUBE_VERSION}")
    assert cis.failed("cp2") == set()
    check_working()


def test_its_authorities_are_rotated():
    before = sudo("cp1", "cat", "/etc/kubernetes/pki/ca.crt")
    play(ROTATE, **CONSENT)
    assert before not in sudo("cp3", "cat", "/etc/kubernetes/pki/ca.crt")
    assert [cis.failed(host) for host in HOSTS] == [set()] * 3
    check_working()


def test_one_renewal_brings_back_the_cluster_when_all_its_certificates_have_expired():
    certificates.expire(*HOSTS)
    play("boatyard.kube.certificates")
    await_heartbeats("cp1", *HOSTS, "kube-controller-manager", "kube-scheduler")
    assert cis.failed("cp2") == set()
    check_working()


def test_the_default_profile_comes_back_with_a_webhook_authorizer_and_open_metrics():
    with closing(IdentityProvider()) as provider:
        provider.allowed.add("ada")
        cluster = {"server": provider.url, "certificate-authority": "hook-ca.pem"}
        kubeconfig = {
            "clusters": [{"name": "hook", "cluster": cluster}],
            "contexts": [{"name": "hook", "context": {"cluster": "hook"}}],
            "current-context": "hook",
        }
        webhook = {
            "timeout": "3s",
            "failurePolicy": "NoOpinion",
            "subjectAccessReviewVersion": "v1",
            "connectionInfo": {"type": "KubeConfigFile", "kubeConfigFile": "/etc/kubernetes/hook.conf"},
        }
        authorizers = [{"type": kind, "name": kind.lower()} for kind in ("Node", "RBAC")]
        set_variables(
            kube_metrics_address="node",
            apiserver_authorization_config={
                "authorizers": [*authorizers, {"type": "Webhook", "name": "hook", "webhook": webhook}]
            },
            host_files=[
                {"dest": "/etc/kubernetes/hook.conf", "content": kubeconfig},
                {"dest": "/etc/kubernetes/hook-ca.pem", "src": str(lab.CA_CERT)},
            ],
        )
        bootstrap()
        kubectl("get", "secrets", "--as=ada")
        assert "Forbidden" in refusal("cp1", "sudo", "kubectl", "get", "secrets", "--as=grace")
    assert cis.failed("cp3") == BY_DEFAULT | {"1.3.7", "1.4.2", "4.3.1"}
    kubectl(*PRIVILEGED)
    check_working()


def test_the_holder_of_the_address_is_removed():
    (holder,) = (host for host in HOSTS if f" {VIP}/" in sudo(host, "ip", "address"))
    staying = [host for host in HOSTS if host != holder]
    play("boatyard.kube.remove_node", remove_node_hosts=holder)
    assert f" {VIP}/" not in sudo(holder, "ip", "address")
    assert ready_nodes(host=staying[0]) == staying
