"""Hosts as they come: firewalls, NetworkManager, systemd-resolved, a proxy, containerd 1.7, a worker added later."""

import json
import urllib.request
from pathlib import Path

import pytest

from tests import lab
from tests.leaks import assert_hidden

from .cluster import (
    HOSTS,
    ask_service,
    eventually,
    get,
    install,
    invocations,
    journals,
    put,
    ready_nodes,
    start_workload,
    sudo,
)
from .playbooks import bootstrap

pytestmark = pytest.mark.extended

MIRROR = lab.MIRROR_URL.replace(str(lab.BRIDGE_IP), lab.SERVICES_NAME)


@pytest.fixture(scope="module", autouse=True)
def _hosts():
    lab.fresh("etcd1", *HOSTS)
    install("cp1", "ufw", "tinyproxy")
    put("cp1", "/etc/tinyproxy/tinyproxy.conf", "Port 8888\nSyslog On\nLogLevel Connect\nBasicAuth user secret-word\n")
    sudo("cp1", "systemctl", "restart", "tinyproxy")
    install("node1", "ufw", "systemd-resolved")
    put("node1", "/etc/systemd/resolved.conf.d/lab.conf", f"[Resolve]\nDNS={lab.BRIDGE_IP}\nFallbackDNS=\n")
    sudo("node1", "systemctl", "restart", "systemd-resolved")
    sudo("node1", "ln", "-sf", "/run/systemd/resolve/stub-resolv.conf", "/etc/resolv.conf")
    for host in ("cp1", "node1"):
        sudo(host, "ufw", "allow", "22,8888/tcp")
        sudo(host, "ufw", "--force", "enable")
    install("node2", "firewalld", "network-manager")
    sudo("node2", "systemctl", "start", "firewalld", "NetworkManager")

    variables = {
        "cp1": {"kube_artifact_mirror": "", "kube_artifact_dir": str(lab.FILES_ROOT / "mirror")},
        "node1": {"containerd_version": lab.CONTAINERD_1_VERSION, "proxy_mode": "iptables"},
        "node2": {"kube_http_proxy": f"user:secret-word@{lab.host('cp1').address}:8888"},
    }
    # By name, since the hosts' own network is never reached through the proxy.
    variables["node2"]["kube_artifact_mirror"] = MIRROR
    provider = {
        "name": "own",
        "matchImages": ["a.example"],
        "src": str(Path(__file__).with_name("provider_program.py")),
    }
    variables["node2"] |= {"credential_provider_providers": [provider], "kubelet_auth_enabled": True}
    (lab.INVENTORY / "50-real-hosts.yml").write_text(json.dumps({"all": {"hosts": variables}}))


def test_a_worker_joins_later_with_limit_and_through_a_proxy():
    bootstrap("--limit", "etcd1,cp1,node1")
    assert set(bootstrap("--limit", "node2", "--check", "--diff").changed) == {"node2"}
    run = bootstrap("--limit", "node2", "--diff", "-vvv")
    assert set(run.changed) == {"node2"}
    assert ready_nodes() == list(HOSTS)
    assert f"GET {MIRROR}/dl.k8s.io/" in sudo("cp1", "journalctl", "--no-pager", "-t", "tinyproxy")
    assert_hidden(run.output + journals(["node2"]), "secret-word")


def test_etcd_runs_on_a_host_of_its_own_which_holds_no_authoritys_key():
    assert {unit for _, unit in invocations(["etcd1"])} == {"etcd"}
    assert ("cp1", "etcd") not in invocations(["cp1"])
    held = sudo("etcd1", "find", "/etc/kubernetes", "-name", "*ca.*", "-printf", "%P\n").split()
    assert sorted(held) == ["pki/ca.crt", "pki/etcd/ca.crt"]


def test_a_new_kubelet_has_its_provider_and_client_ca():
    command = sudo("node2", "ps", "-ww", "-o", "args", "-C", "kubelet")
    assert "--image-credential-provider-config=" in command
    assert "--client-ca-file=/etc/kubernetes/kubelet-client-ca.crt" in command


def test_containerd_has_the_proxy_and_reaches_the_cluster_directly():
    pid = sudo("node2", "systemctl", "show", "-P", "MainPID", "containerd").strip()
    environment = dict(
        entry.split("=", 1) for entry in sudo("node2", "cat", f"/proc/{pid}/environ").split("\0") if entry
    )
    assert environment["HTTPS_PROXY"] == f"http://user:secret-word@{lab.host('cp1').address}:8888"
    assert {str(lab.SUBNET), "10.244.0.0/16", "10.96.0.0/12", ".svc"} <= set(environment["NO_PROXY"].split(","))


def test_traffic_passes_both_firewalls():
    assert "Status: active" in sudo("node1", "ufw", "status")
    assert sudo("node2", "firewall-cmd", "--state") == "running\n"
    assert start_workload().startswith("web-")
    for host in HOSTS:
        with urllib.request.urlopen(f"http://{lab.host(host).address}:30080", timeout=10) as answer:
            assert answer.read().startswith(b"web-")


def test_each_node_runs_its_own_containerd():
    runtimes = [node["status"]["nodeInfo"]["containerRuntimeVersion"] for node in get("nodes")["items"]]
    assert [runtime.removeprefix("containerd://")[:2] for runtime in runtimes] == ["2.", "1.", "2."]


def test_containerd_1_keeps_every_container_when_restarted_by_hand():
    def tasks():
        return sorted(sudo("node1", "ctr", "-n", "k8s.io", "tasks", "list").splitlines()[1:])

    before = tasks()
    assert len(before) >= 2, "the client and its sandbox"
    sudo("node1", "systemctl", "restart", "containerd")
    assert eventually(tasks) == before


def test_pods_do_not_get_the_resolver_stub():
    assert "127.0.0.53" in sudo("node1", "cat", "/etc/resolv.conf")
    config = json.loads(sudo("node1", "cat", "/etc/kubernetes/kubelet.yaml"))
    assert config["resolvConf"] == "/run/systemd/resolve/resolv.conf"
    pods = get("-n", "kube-system", "pods", "--field-selector=spec.nodeName=node1")["items"]
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods] == [0]
    assert str(lab.BRIDGE_IP) in sudo("node1", "sh", "-c", "cat /proc/$(pgrep coredns)/root/etc/resolv.conf")


def test_network_manager_leaves_the_bridge_and_the_resolver_alone():
    assert str(lab.BRIDGE_IP) in sudo("node2", "cat", "/etc/resolv.conf")
    assert "cni0:unmanaged" in sudo("node2", "nmcli", "-t", "-f", "DEVICE,STATE", "device").split()


def test_flushed_routes_come_back():
    sudo("node1", "ip", "route", "flush", "proto", "177")
    assert eventually(ask_service, 60)


def test_a_rerun_changes_nothing():
    assert bootstrap().changed == {}


def test_an_unreachable_worker_fails_only_itself():
    lab.poweroff("node2")
    run = bootstrap(check=False, proxy_verbosity=2)
    assert not run.ok
    assert run.changed == {"cp1": 1, "node1": 1}
