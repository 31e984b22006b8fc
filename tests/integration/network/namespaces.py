"""Nodes and pods as network namespaces, with the real route controller, CNI plugins and API server.

The nodes are wired by the lab's own code, but to a namespace of these tests, so a running lab is not touched.
"""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

from ansible_collections.boatyard.kube.plugins.module_utils._agents import route_controller
from ansible_collections.boatyard.kube.plugins.module_utils._components import network as component
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._k8s import apply, rbac
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Access, Client
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import (
    encapsulation,
    encapsulation_record,
    nodes,
    peers,
    pod_traffic,
)

from tests import lab
from tests.lab import binaries, network, releases
from tests.lab.processes import call, search_path

RANGES = {4: ("10.244.0.0/16", "10.244.{}.0/24"), 6: ("fd00:244::/56", "fd00:244:0:{}::/64")}
_CLIENTS = {
    "admin": "/O=system:masters/CN=admin",
    "routes": f"/CN={encapsulation_record.USER}",
    **{name: f"/O=system:nodes/CN=system:node:{name}" for name in ("cp1", "node1", "node2")},
}


def eventually(probe, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def issue_certificates(folder):
    """Each client's certificate is signed by itself, and the API server trusts them all."""
    for name, subject in _CLIENTS.items():
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", folder / f"{name}.key")
        call("openssl", "req", "-x509", *key, "-subj", subject, "-out", folder / f"{name}.crt")
    (folder / "clients.pem").write_text("".join((folder / f"{name}.crt").read_text() for name in _CLIENTS))
    return folder / "clients.pem"


class Namespace:
    """Holds the namespace that the thread is in."""

    def __init__(self, stack):
        self.path = Path(f"/proc/{os.getpid()}/fd/{stack.enter_context(open('/proc/thread-self/ns/net')).fileno()}")  # noqa: SIM115

    def entered(self):
        return network._entered(self.path)

    def run(self, command, **options):
        with self.entered():
            return call(*command.split(), **options)

    def socket(self, address, kind=socket.SOCK_STREAM):
        with self.entered():
            made = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
        made.settimeout(10)
        return made


class Pod(Namespace):
    def __init__(self, stack, node, name):
        with network.new_namespace():
            super().__init__(stack)
        (node.folder / f"cni-{name}").symlink_to(self.path)
        config = json.loads((node.folder / "cni.conflist").read_text())
        bridge = {**config["plugins"][0], "name": config["name"], "cniVersion": config["cniVersion"]}
        bridge["ipam"]["dataDir"] = str(node.folder / "leases")
        plugins = binaries.fetch(releases.CNI) / "bin"
        asked = {"COMMAND": "ADD", "CONTAINERID": name, "NETNS": self.path, "IFNAME": "eth0", "PATH": plugins}
        with node.entered():
            variables = (f"CNI_{key}={value}" for key, value in asked.items())
            result = json.loads(call("env", *variables, plugins / "bridge", input=json.dumps(bridge)))
        self.addresses = {peers.family(ip["address"]): ip["address"].partition("/")[0] for ip in result["ips"]}

    @property
    def mtu(self):
        return json.loads(self.run("ip -j link show eth0"))[0]["mtu"]


class Node(Namespace):
    def skip_duplicate_detection(self, link_local):
        """A new link could not look for IPv6 neighbours for two seconds."""
        self.run("sysctl -w net.ipv6.conf.default.accept_dad=0 net.ipv6.conf.eth0.accept_dad=0")
        self.run(f"ip address add {link_local}/64 dev eth0 nodad")

    def __init__(self, cluster, name):
        self.cluster, self.name, self.folder, self.process = cluster, name, cluster.folder / name, None
        host = lab.host(name)
        self.addresses = {4: host.address, 6: host.address6}
        self.folder.mkdir()
        with network.plugged_in(host, cluster.topology, cluster.switch.path):
            super().__init__(cluster.stack)
            # The reverse-path filter is strict, as on the RHEL family.
            for setting in ("ipv4/ip_forward", "ipv6/conf/all/forwarding", "ipv4/conf/all/rp_filter"):
                Path(f"/proc/sys/net/{setting}").write_text("1")
            for setting in Path("/proc/sys/net/bridge").glob("bridge-nf-call-ip*"):
                setting.write_text("1")
        self.skip_duplicate_detection(f"fe80::{host.number}")
        self.ranges = {family: RANGES[family][1].format(host.number % 99) for family in cluster.families}
        self.report = str(self.folder / route_controller.REPORT)
        cluster.stack.callback(self.stop)

    def register(self, from_inventory=True):
        status = {
            "addresses": [{"type": "InternalIP", "address": self.addresses[family]} for family in self.ranges],
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        metadata = {"name": self.name, "annotations": {nodes.ANNOTATION: "{}"} if from_inventory else {}}
        node = {"metadata": metadata, "spec": {"podCIDRs": list(self.ranges.values())}, "status": status}
        self.cluster.client.call("POST", "/api/v1/nodes", body=node)

    def start(self, from_inventory=True, script=None, masquerade=True):
        """A node from userdata has only its kubelet's credential."""
        access = self.cluster.access("routes" if from_inventory else self.name)
        cluster = {"server": access.server, "certificate-authority": access.ca_file}
        user = {"client-certificate": access.cert_file, "client-key": access.key_file}
        config = {
            "kubeconfig": str(self.folder / "kubeconfig"),
            "node": self.name,
            "link": "eth0",
            "mtu": None,
            "cluster_cidrs": [RANGES[family][0] for family in self.ranges],
            "masquerade": masquerade,
            "cni_config": str(self.folder / "cni.conflist"),
            "synced": str(self.folder / "synced"),
            "verbose": True,
            **({"kubelet": asdict(self.cluster.access(self.name))} if from_inventory and not script else {}),
        }
        kubeconfig = {"clusters": [{"cluster": cluster}], "users": [{"user": user}]}
        (self.folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        (self.folder / "config").write_text(json.dumps(config))
        (self.folder / "program").write_text(script or component.agent_script())
        # It has only the capability that its unit leaves it.
        confined = ["setpriv", "--bounding-set=-all,+net_admin", "--no-new-privs"]
        command = [
            *confined,
            sys.executable,
            "-Iu",
            self.folder / "program",
            self.folder / "config",
        ]
        with self.entered(), (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env={"PATH": search_path()})

    def await_synced(self):
        eventually(lambda: (self.folder / "synced").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            (self.folder / "synced").unlink(missing_ok=True)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def pod(self, name="pod"):
        return Pod(self.cluster.stack, self, name)

    @contextmanager
    def as_host(self):
        with self.entered(), patch.object(pod_traffic, "POD_NAMESPACES", f"{self.folder}/cni-*"):
            yield

    def faults(self, pings=True):
        with self.as_host():
            return pod_traffic.faults(pod_traffic.TrafficCheck("unit", self.report, pings, True, "auto"))


class Cluster:
    """Its methods are the tasks of the role `network`, in their order."""

    def __init__(self, server, folder, topology, families):
        self.switch, self._url, self._credentials = server
        self.folder, self.topology, self.families = folder, topology, families
        self.stack, self.nodes, self.warnings = ExitStack(), {}, []
        self.client = Client(self.access("admin"))

    def access(self, client):
        return Access(self._url, str(lab.CA_CERT), *(f"{self._credentials}/{client}.{end}" for end in ("crt", "key")))

    def build(self, *names, wanted="auto", count=None):
        self.converge(wanted, controllers_run=False, count=count or len(names))
        apply.converge(apply.Manifests(self.access("admin"), component.rights()), Changes(check_mode=False))
        # The role `joining` gives nodes this right.
        joined = rbac.binding("joined", "system:node-proxier", rbac.subject("Group", "system:nodes"))
        apply.converge(apply.Manifests(self.access("admin"), [joined]), Changes(check_mode=False))
        added = self.add(*names)
        self.converge(wanted)
        self.await_agreement()
        return added

    def add(self, *names, from_inventory=True, **options):
        added = [Node(self, name) for name in names]
        for node in added:
            self.nodes[node.name] = node
            node.register(from_inventory)
            node.start(from_inventory, **options)
        for node in added:
            node.await_synced()
        self.await_agreement()
        return added

    def await_agreement(self):
        def agree():
            listed = {node["metadata"]["name"]: peers.peer_of(node) for node in self.client.items("/api/v1/nodes")}
            reports = (pod_traffic.read(node.report) for node in self.nodes.values())
            return all(report.peers == listed for report in reports if report)

        eventually(agree)

    def converge(self, wanted="auto", controllers_run=True, check_mode=False, count=None):
        """The plan always says that the nodes share a link, so that only the trial can find out."""
        report, changes = str(self.folder / "cp1" / route_controller.REPORT), Changes(check_mode)
        plan = encapsulation.Encapsulation(
            self.access("admin"), wanted, count or len(self.nodes), True, report, controllers_run
        )
        with self.nodes["cp1"].as_host() if controllers_run else self.switch.entered():
            encapsulation.converge(plan, changes, self.warnings.append)
        return changes.actions

    @property
    def record(self):
        return encapsulation_record.read(self.client)

    def close(self):
        self.stack.close()
        self.client.delete("/api/v1/nodes")
        unwanted = [*component.rights(), encapsulation_record.Record("none").config_map]
        apply.converge(apply.Manifests(self.access("admin"), absent=unwanted), Changes(check_mode=False))


@contextmanager
def connection(client, server, address):
    """Yields both ends of a TCP connection between two namespaces."""
    with server.socket(address) as listener, client.socket(address) as near:
        listener.bind((address, 0))
        listener.listen()
        near.connect(listener.getsockname())
        with listener.accept()[0] as far:
            far.settimeout(10)
            yield near, far


def carries(near, far, size=200_000):
    with ThreadPoolExecutor(1) as pool, far.makefile("rb") as stream:
        pool.submit(near.sendall, data := os.urandom(size))
        return stream.read(size) == data


def source_seen(client, server, address):
    """Sends many full segments both ways, and returns the client's address as the server sees it."""
    with connection(client, server, address) as (near, far):
        assert carries(near, far)
        assert carries(far, near)
        return far.getpeername()[0]
