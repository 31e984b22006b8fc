"""Pod traffic with both address families, with a CNI config of the user's, and with IPv6 alone."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests import lab

from .cluster import ask_service, eventually, get, kubectl, put, ready_nodes, running_pod, start_workload, sudo
from .playbooks import bootstrap

pytestmark = pytest.mark.extended

NODES = ("cp1", "node1")
DUAL_STACK = {
    "kube_pod_cidrs": ["10.244.0.0/16", "fd00:244::/56"],
    "kube_service_cidrs": ["10.96.0.0/16", "fd00:96::/112"],
}
IPV6 = {"kube_pod_cidrs": "fd00:244::/56", "kube_service_cidrs": "fd00:96::/112"}
ALLOWED = {"kube_allow_changes": ["kube_network"]}
# Answers one request with the address that it came from.
_MIRROR = """
import socket, sys
server = socket.create_server((sys.argv[1], 0), family=socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET)
print(server.getsockname()[1], flush=True)
client, (peer, *_) = server.accept()
client.recv(4096)
client.sendall(f"HTTP/1.0 200 OK\\r\\n\\r\\n{peer}".encode())
"""


def configure(variables, **by_host):
    """Both hosts are workers."""
    hosts = {name: by_host.get(name, {}) for name in NODES}
    inventory = {"all": {"vars": variables, "children": {"kube_node": {"hosts": hosts}}}}
    (lab.INVENTORY / "50-two-nodes.yml").write_text(json.dumps(inventory))


def url(address, port):
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def of_family(family, addresses):
    (found,) = (address for address in addresses if (":" in address) == (family == 6))
    return found


def pod_address(app, family):
    return of_family(family, [entry["ip"] for entry in running_pod(app)["status"]["podIPs"]])


def host_address(name, family):
    return lab.host(name).address if family == 4 else lab.host(name).address6


def in_pod(app, *argv):
    return kubectl("exec", running_pod(app)["metadata"]["name"], "--", *argv)


def replace_pods():
    kubectl("delete", "pods", "--all", "--all-namespaces", "--grace-period=1")


@contextmanager
def server_outside(address):
    with lab.inside():
        server = subprocess.Popen([sys.executable, "-c", _MIRROR, address], stdout=subprocess.PIPE, text=True)
    with server:
        try:
            yield url(address, server.stdout.readline().strip())
        finally:
            server.kill()


def assert_traffic(family):
    """From the client on cp1 to the server on node1."""
    web = running_pod("web")["metadata"]["name"]
    service = of_family(family, get("service", "web")["spec"]["clusterIPs"])
    assert ask_service(url(pod_address("web", family), 8080)) == web
    assert eventually(lambda: ask_service(url(service, 80)), 30) == web
    for node in NODES:
        assert eventually(lambda node=node: ask_service(url(host_address(node, family), 30080)), 30) == web

    dns = of_family(family, get("service", "kube-dns", "-n", "kube-system")["spec"]["clusterIPs"])
    query = ("nslookup", f"-type={'A' if family == 4 else 'AAAA'}", "web.default.svc.cluster.local", dns)
    eventually(lambda: f"Address: {service}\n" in in_pod("client", *query), 40)

    # Between nodes a pod keeps its address, and beyond them it has its node's.
    flows = sudo("node1", "conntrack", "-L", "-f", f"ipv{family}", "-p", "tcp", "--dport", "8080")
    assert f"src={pod_address('client', family)} dst={pod_address('web', family)} " in flows
    with server_outside(lab.BRIDGE_IP if family == 4 else lab.BRIDGE_IP6) as outside:
        assert ask_service(outside) == host_address("cp1", family)


@pytest.fixture(scope="module")
def _workload():
    lab.fresh(*NODES)
    configure(DUAL_STACK)
    bootstrap()
    start_workload("cp1", "node1")
    kubectl("patch", "service", "web", "-p", '{"spec": {"ipFamilyPolicy": "RequireDualStack"}}')


@pytest.mark.usefixtures("_workload")
@pytest.mark.parametrize("family", [4, 6])
def test_a_dual_stack_cluster_carries_traffic(family):
    assert_traffic(family)


@pytest.mark.usefixtures("_workload")
def test_a_config_of_the_users_replaces_the_routed_network_and_kube_proxy_leaves_no_rules():
    def config(subnet):
        ipam = {"type": "host-local", "subnet": subnet, "routes": [{"dst": "0.0.0.0/0"}]}
        return {"cniVersion": "1.0.0", "name": "own", "type": "ptp", "ipam": ipam}

    assert "kube-proxy" in sudo("node1", "nft", "list", "tables")
    put("node1", "/etc/cni/net.d/notes.txt", "someone else's")
    configure(
        {**DUAL_STACK, **ALLOWED, "kube_network": "cni", "proxy_enabled": False, "addons_coredns_enabled": False},
        cp1={"network_cni_config": config("10.244.100.0/24")},
        node1={"network_cni_config": json.dumps(config("10.244.101.0/24"))},
    )
    bootstrap()
    assert sudo("node1", "ls", "/etc/cni/net.d").split() == ["10-boatyard-cni.conflist", "notes.txt"]
    assert not re.search("kube-proxy|boatyard", sudo("node1", "nft", "list", "tables"))
    assert not re.search("cni0|proto 177", sudo("node1", "ip", "route", "show", "table", "all"))
    assert "coredns" not in kubectl("get", "deployments,configmaps", "-n", "kube-system")

    replace_pods()
    for node, other, subnet in (("cp1", "node1", "10.244.101.0/24"), ("node1", "cp1", "10.244.100.0/24")):
        sudo(node, "ip", "route", "replace", subnet, "via", lab.host(other).address)
    assert eventually(lambda: pod_address("web", 4)).startswith("10.244.101.")
    assert eventually(lambda: ask_service(url(pod_address("web", 4), 8080))) == running_pod("web")["metadata"]["name"]
    assert bootstrap().changed == {}


def network_addon():
    """Installs a CNI config on each node, as the agents of Cilium and Calico do."""
    ipam = {"type": "host-local", "subnet": "fd00:244:0:ff::/64"}
    config = {"cniVersion": "1.0.0", "name": "addon", "plugins": [{"type": "bridge", "bridge": "addon0", "ipam": ipam}]}
    container = {
        "name": "agent",
        "image": "busybox:1.37",
        "command": ["sh", "-c", 'echo "$0" >/net.d/new && mv /net.d/new /net.d/90-addon.conflist && exec sleep 9999'],
        "args": [json.dumps(config)],
        "securityContext": {"privileged": True},
        "volumeMounts": [{"name": "config", "mountPath": "/net.d"}],
    }
    pod = {
        "hostNetwork": True,
        "terminationGracePeriodSeconds": 1,
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
        "volumes": [{"name": "config", "hostPath": {"path": "/etc/cni/net.d", "type": "DirectoryOrCreate"}}],
    }
    labels = {"app": "agent"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec}


def test_a_network_that_is_an_addon_comes_up_in_the_first_run():
    lab.fresh(*NODES)
    configure({**IPV6, "kube_network": "none", "addons_coredns_enabled": False})
    bootstrap(addons_manifests={"network": network_addon()})
    eventually(lambda: ready_nodes() == sorted(NODES))
    assert sudo("node1", "ls", "/etc/cni/net.d").split() == ["90-addon.conflist"]


def test_an_ipv6_only_cluster_carries_traffic():
    configure({**IPV6, **ALLOWED})
    bootstrap()
    assert get("daemonsets")["items"] == []
    start_workload("cp1", "node1")
    assert len(running_pod("web")["status"]["podIPs"]) == 1
    assert_traffic(6)
