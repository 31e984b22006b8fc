"""Debian's keepalived with the planned config, on control planes that are network namespaces of one link.

Each control plane forwards its API port to one real API server, which takes no anonymous requests. The tests run in
order, and do each step in IPv4 and IPv6 at once, since an election takes seconds.
"""

import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._components import keepalived
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import HostContext, place
from ansible_collections.boatyard.kube.plugins.module_utils._host import units
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import KEEPALIVED, Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._host.waiting import wait_until
from ansible_collections.boatyard.kube.plugins.module_utils._nodes import virtual_address

from tests import lab
from tests.integration.images.support.cluster import api_server
from tests.integration.network.namespaces import Namespace, eventually
from tests.lab import binaries, machine, network
from tests.lab import keepalived as program
from tests.lab.processes import call

V4, V6 = "198.18.0.200", "fd00:18::200"
# A second cluster's address has the same VRRP router id.
OTHER = {V4: "198.18.1.199", V6: "fd00:18::2ff"}


class Host(Namespace):
    def __init__(self, link, number):
        self.link, self.name, self.mac = link, f"host{number}", f"02:00:00:00:00:{number:02x}"
        self.addresses = {4: f"198.18.0.{number}", 6: f"fd00:18::{number}"}
        with network.new_namespace():
            super().__init__(link.stack)
            Path("/proc/sys/net/ipv6/conf/default/accept_dad").write_text("0")
        self.run(f"ip link add eth0 address {self.mac} type veth peer name {self.name} netns {link.switch.path}")
        self.run(f"ip address add {self.addresses[4]}/23 dev eth0")
        self.run(f"ip address add {self.addresses[6]}/64 dev eth0")
        self.run("ip link set eth0 up")
        link.switch.run(f"ip link set {self.name} master lab0 up")

    def has(self, address):
        return any(entry["local"] == address for entry in json.loads(self.run("ip -j a show eth0"))[0]["addr_info"])

    def is_served(self, address):
        with self.socket(address) as connection:
            connection.settimeout(0.3)
            return connection.connect_ex((address, 6443)) == 0


class ControlPlane(Host):
    def __init__(self, link, number, vip):
        super().__init__(link, number)
        self.vip, self.is_ready, self.folder = vip, True, link.folder / self.name
        self.folder.mkdir()
        own = [Address(self.addresses[4], 23, "eth0"), Address(self.addresses[6], 64, "eth0")]
        facts = Facts(self.name, "x86_64", ["debian"], [6, 1], "python3", own)
        settings = read_settings({"kube_control_plane_hosts": [self.name], "kube_api_vip": vip}, Problems())
        context = HostContext(settings, facts, place(self.name, settings, facts), lambda _: None)
        self.unit, _, config = (self._moved(file.content) for file in keepalived.component(context).files)
        (self.folder / "keepalived.conf").write_text(config)
        check = keepalived.address_check(context)
        files = {"ca_file": "server.crt", "cert_file": "keepalived-client.crt", "key_file": "keepalived-client.key"}
        access = replace(check.access, **{field: str(link.folder / name) for field, name in files.items()})
        self.check = replace(check, access=access, candidate_file=self._moved(check.candidate_file))
        with self.entered():
            listener = socket.create_server(("::", 6443), family=socket.AF_INET6, dualstack_ipv6=True)
        link.stack.enter_context(listener)
        link.stack.callback(listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def _moved(self, text):
        text = text.replace(paths.PKI, str(self.link.folder))
        return text.replace(paths.KUBERNETES, str(self.folder)).replace(f"/run/{KEEPALIVED}", str(self.folder))

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._forward, args=[listener.accept()[0]], daemon=True).start()

    def _forward(self, near):
        with near, suppress(OSError), socket.create_connection(("127.0.0.2", self.link.api_port)) as far:
            while self.is_ready:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)

    @property
    def command(self):
        return [*program.command(), *units.command_in(self.unit)[2:]]

    def start(self):
        with self.entered(), (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, start_new_session=True)
        self.link.stack.callback(self.kill, self.process)

    @staticmethod
    def kill(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @property
    def is_candidate(self):
        return os.path.exists(self.check.candidate_file)

    def faults(self):
        with self.entered():
            return virtual_address.faults(self.check)

    def probe(self, address):
        with self.entered():
            server = f"https://[{address}]:6443" if ":" in address else f"https://{address}:6443"
            return virtual_address.probe(replace(self.check.access, server=server))


class Link:
    def __init__(self, stack, folder, api_port):
        self.stack, self.folder, self.api_port, self.switch = stack, folder, api_port, Namespace(stack)
        vips = [V4] * 3 + [V6] * 3 + list(OTHER.values())
        self.control_planes = [ControlPlane(self, 11 + index, vip) for index, vip in enumerate(vips)]
        self.client = Host(self, 99)

    def of(self, vip):
        return [host for host in self.control_planes if host.vip == vip]

    def holders(self, vip):
        return [host for host in self.of(vip) if host.has(vip)]

    def await_holder(self, vip, other_than=None):
        """Returns the one holder, once the client is served on the address."""
        eventually(
            lambda: len(found := self.holders(vip)) == 1 and found != [other_than] and self.client.is_served(vip)
        )
        return self.holders(vip)[0]


def in_both(step):
    with ThreadPoolExecutor() as pool:
        list(pool.map(step, (V4, V6)))


@pytest.fixture(scope="module")
def link():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    # Nothing can be fetched from within the namespace.
    machine.install("iproute2", "nftables", "openssl", "curl")
    lab.ensure_credentials()
    program.command()
    for tool in ("etcd", "kube-apiserver"):
        binaries.fetch(binaries.TOOLS[tool])
    with tempfile.TemporaryDirectory() as name, network.new_namespace(), ExitStack() as stack:
        folder = Path(name)
        names = ",".join(f"IP:{address}" for address in (V4, V6))
        for file, more in (("keepalived-client", []), ("server", ["-addext", f"subjectAltName={names}"])):
            key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", folder / f"{file}.key")
            call("openssl", "req", "-x509", *key, "-subj", f"/CN={file}", *more, "-out", folder / f"{file}.crt")
        flags = {
            "anonymous-auth": "false",
            "client-ca-file": folder / "keepalived-client.crt",
            # A client that asks for an address sends no name, and gets the certificate of the address that it reached.
            "tls-sni-cert-key": f"{folder}/server.crt,{folder}/server.key:127.0.0.2",
            "bind-address": "0.0.0.0",
        }
        network.add_bridges()
        api = stack.enter_context(api_server(folder, flags))
        made = Link(stack, folder, int(api.url.rpartition(":")[2]))
        for host in made.control_planes:
            host.start()
        yield made


@pytest.fixture(autouse=True)
def logs(link):
    """pytest shows these after a failure."""
    yield
    for host in link.control_planes:
        print(host.name, host.vip, (host.folder / "log").read_text(), sep="\n")


def test_keepalived_finds_no_fault_in_the_config(link):
    for vip in (V4, V6):
        host = link.of(vip)[0]
        with host.entered():
            done = subprocess.run([*host.command, "--config-test"], capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (0, "")


def test_one_host_holds_it_beside_a_cluster_with_the_same_router_id(link):
    def step(vip):
        assert keepalived.router_id(vip) == keepalived.router_id(OTHER[vip])
        for host in link.of(vip):
            with host.entered():
                wait_until(partial(virtual_address.faults, host.check), 15)
        assert len(link.holders(vip)) == len(link.holders(OTHER[vip])) == 1

    in_both(step)
    # The other clusters have one host each, so any advertisement that they log is not their own.
    for vip in OTHER.values():
        assert "advert" not in (link.of(vip)[0].folder / "log").read_text().lower()


def test_it_is_no_source_address(link):
    for vip, family in ((V4, 4), (V6, 6)):
        (holder,) = link.holders(vip)
        with holder.socket(vip, socket.SOCK_DGRAM) as route:
            route.connect((OTHER[vip], 9))
            assert route.getsockname()[0] == holder.addresses[family]


def test_the_probe_finds_a_host_that_drops_all_else(link):
    rules = "table inet t { chain c { type filter hook input priority 0; policy drop; icmpv6 type 135 accept; }; }"
    silent = Host(link, 98)
    silent.run("nft -f -", input=rules)

    def step(vip):
        (holder,) = link.holders(vip)
        other = next(host for host in link.of(vip) if host is not holder)
        free = vip.replace("200", "201")
        with ThreadPoolExecutor() as pool:
            asked = [(other, vip), (holder, vip), (other, free), (other, silent.addresses[6 if ":" in vip else 4])]
            found = list(pool.map(lambda pair: pair[0].probe(pair[1]), asked))
        assert [(one.is_held_here, one.answering, one.error, bool(one.api_fault)) for one in found] == [
            (False, [holder.mac], "", False),
            (True, [], "", False),
            (False, [], "", True),
            (False, [silent.mac], "", True),
        ]

    in_both(step)


def test_it_leaves_a_host_whose_api_server_is_not_ready_and_does_not_come_back(link):
    def step(vip):
        (first,) = link.holders(vip)
        first.is_ready = False
        second = link.await_holder(vip, other_than=first)
        eventually(lambda: not first.is_candidate)
        assert "does not find this host's API server ready" in first.faults()[0]
        first.is_ready = True
        eventually(lambda: first.is_candidate)
        assert link.holders(vip) == [second]

    in_both(step)


def test_a_client_is_served_within_10_s_of_the_holders_loss(link):
    def step(vip):
        (lost,) = link.holders(vip)
        started = time.monotonic()
        link.switch.run(f"ip link set {lost.name} nomaster")
        eventually(lambda: link.client.is_served(vip))
        assert time.monotonic() - started < 10

        # A keepalived that is killed leaves the address behind. A run finds that out, and the unit removes it.
        lost.kill(lost.process)
        link.switch.run(f"ip link set {lost.name} master lab0")
        assert "at once" in lost.faults()[0]
        (release,) = (line for line in lost.unit.splitlines() if line.startswith("ExecStopPost=-"))
        lost.run(release.removeprefix("ExecStopPost=-"))
        assert not lost.has(vip)
        assert all(map(lost.has, lost.addresses.values()))

    in_both(step)


def test_a_keepalived_that_is_stopped_hands_it_over_at_once(link):
    def step(vip):
        first = link.await_holder(vip)
        started = time.monotonic()
        first.process.terminate()
        link.await_holder(vip, other_than=first)
        assert time.monotonic() - started < 2.5

    in_both(step)
