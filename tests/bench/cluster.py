"""Installs and reruns on the lab's hosts, which these throw away."""

import json
import shlex
import tempfile
from contextlib import ExitStack
from functools import partial

from tests import lab
from tests.lab.settings import SOCKETS
from tests.scenarios import kubeadm_images
from tests.scenarios.cluster import HOSTS, ask_service, eventually, kubectl, ready_nodes, start_workload
from tests.scenarios.playbooks import bootstrap, play

from . import kubeadm_script
from .delay import delayed
from .measure import ROUNDS, Row, Side, compare, timed


def install():
    runs = []
    yield _beside_kubeadm("Empty hosts to Ready nodes and working DNS", {}, runs)
    yield Row("Lines that an install prints", "", [len(run.output.splitlines()) for run in runs], [], 122, "lines")


def distant():
    lab.start_services()
    with lab.inside(), ExitStack() as proxies:
        ports = {host: proxies.enter_context(delayed(f"{lab.host(host).address}:22", 0.050)) for host in HOSTS}
        row = _beside_kubeadm("The same with a 50 ms round trip", ports, [])
    yield row


def _beside_kubeadm(work, proxies, runs):
    """`proxies` has, by host, the address through which SSH is to reach it."""
    lab.start_services()
    kubeadm_images.push_control_plane(lab.KUBE_VERSION)
    kubeadm_images.push_addons(lab.KUBE_VERSION)
    options = {host: _through(address, host) for host, address in proxies.items()}
    hosts = {host: {"ansible_ssh_extra_args": shlex.join(words)} for host, words in options.items()}

    def empty():
        lab.fresh(*HOSTS)
        (lab.INVENTORY / "50-proxies.yml").write_text(json.dumps({"all": {"hosts": hosts}}))

    def check():
        assert ready_nodes() == sorted(HOSTS)
        start_workload()
        assert eventually(ask_service)

    ours = Side(lambda: runs.append(bootstrap()), empty, check)
    theirs = Side(partial(kubeadm_script.build, *HOSTS, ssh_options=options), empty, check)
    row = compare(work, "a script with kubeadm", ours, theirs, 0.75)
    lab.discard()
    return row


def _through(proxy, host):
    address, port = proxy.split(":")
    # All proxies have one address, so each host needs a socket of its own. The lab closes this one with the host.
    socket = SOCKETS / lab.host(host).address
    settings = {"HostName": address, "Port": port, "HostKeyAlias": lab.host(host).address, "ControlPath": socket}
    return [word for name, value in settings.items() for word in ("-o", f"{name}={value}")]


def rerun():
    lab.fresh(*HOSTS)
    bootstrap()

    def unchanged():
        assert bootstrap().changed == {}

    with tempfile.NamedTemporaryFile("w", suffix=".yml") as pings:
        json.dump([{"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": None}] * 25}], pings)
        pings.flush()
        theirs = Side(partial(play, pings.name))
        yield compare("Rerun with nothing to change", "25 pings", Side(unchanged), theirs, 0.35)
    lab.discard()


def growth():
    """The two clusters cannot take turns: the larger would slow the smaller."""
    times, newcomer = {}, "node30"

    def remove():
        lab.discard(newcomer)
        kubectl("delete", "node", newcomer)

    lab.fresh("cp1")
    for workers in (2, 20):
        lab.up(*(f"node{number}" for number in range(1, workers + 1)))
        bootstrap()
        adding = Side(partial(bootstrap, "--limit", newcomer), partial(lab.up, newcomer), remove)
        times[workers] = [timed(adding) for _ in range(ROUNDS)]
    yield Row("Adding a worker to 20", "to 2", times[20], times[2], 1.2)
    lab.discard()


BENCHMARKS = {"install": install, "distant": distant, "rerun": rerun, "growth": growth}
