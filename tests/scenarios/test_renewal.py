"""Certificates that last four minutes renew themselves on control planes, a worker and a dedicated etcd member."""

import json
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest

from tests import lab

from . import certificates
from .certificates import PKI, ends
from .cluster import (
    ask_service,
    attempt,
    etcdctl,
    eventually,
    journals,
    kubectl,
    put,
    running_pod,
    start_workload,
    sudo,
)
from .host_files import existing, find
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended

CONTROL_PLANES, OTHERS = ("cp1", "cp2"), ("node1", "etcd1")
HOSTS, LIFETIME = CONTROL_PLANES + OTHERS, 240
INVENTORY = {
    "all": {
        # The second is for the client certificates that the kubelets renew by themselves.
        "vars": {"pki_certificate_lifetime": "4m", "controller_manager_extra_args": {"cluster-signing-duration": "4m"}},
        "children": {"etcd": {"hosts": dict.fromkeys(CONTROL_PLANES)}, "kube_node": {"hosts": {"cp2": None}}},
    }
}
JOB = "boatyard-renewer"


@contextmanager
def an_api_server_is_always_ready():
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=certificates.strict_context("cp1"))
    opener, outcomes, done = urllib.request.build_opener(*handlers), [], threading.Event()

    def is_ready(host):
        with suppress(OSError), opener.open(f"https://{lab.host(host).address}:6443/readyz", timeout=10):
            return True

    def poll():
        while not done.wait(0.3):
            # The first is asked again, since the turn can pass from one to the other between two requests.
            outcomes.append(any(map(is_ready, (*CONTROL_PLANES, "cp1"))))

    poller = threading.Thread(target=poll)
    poller.start()
    try:
        yield
    finally:
        done.set()
        poller.join()
    assert set(outcomes) == {True}


def patiently(probe):
    """A host's own API server may be restarting. A refused certificate ends the test at once."""

    def strict():
        try:
            return probe()
        except lab.CommandError as error:
            if any(sign in str(error) for sign in ("x509", "Unauthorized", "must be logged in", "expired")):
                pytest.fail(str(error))
            raise

    return eventually(strict, 60)


def replace_the_server_and_read_a_log():
    former = patiently(ask_service)
    patiently(lambda: kubectl("delete", "pod", former, "--ignore-not-found", "--wait=false") or True)
    patiently(lambda: ask_service() != former)
    for host in CONTROL_PLANES:
        assert patiently(lambda host=host: kubectl("logs", "deployment/client", host=host)) == "started\n"


def test_the_cluster_works_through_two_lifetimes_with_no_playbook():
    lab.fresh(*HOSTS)
    (lab.INVENTORY / "50-renewal.yml").write_text(json.dumps(INVENTORY))
    bootstrap()
    second_end = time.time() + 2 * LIFETIME
    with an_api_server_is_always_ready():
        start_workload("node1", "cp2")
        while time.time() < second_end:
            replace_the_server_and_read_a_log()
            time.sleep(10)
        replace_the_server_and_read_a_log()
    for host in HOSTS:
        assert time.time() < min(ends(host).values()) <= max(ends(host).values()) <= time.time() + LIFETIME
    assert patiently(lambda: running_pod("client"))["status"]["containerStatuses"][0]["restartCount"] == 0
    assert etcdctl("etcd1", "endpoint", "health", "--cluster", "-w", "json").count('"health":true') == 3
    assert [line for line in journals(HOSTS).splitlines() if "certificate has expired" in line] == []


def test_the_api_servers_did_restart_and_no_ca_key_has_left_them():
    for host in CONTROL_PLANES:
        assert sudo(host, "journalctl", "-t", JOB).count("restarted kube-apiserver.service") >= 2
    assert [find(host, [PKI], "-name", "*ca.key") for host in OTHERS] == [[], []]


def test_a_bootstrap_finds_nothing_to_change():
    """A run of some seconds would often meet a renewal halfway, so the rounds pause at a moment of rest."""

    def pause(paused):
        for host in HOSTS:
            sudo(host, *(("touch",) if paused else ("rm", "-f")), "/run/paused")

    def is_at_rest(host):
        is_idle = attempt(host, "systemctl", "is-active", f"{JOB}.service").stdout == "inactive\n"
        owed = find(host, ["/var/lib/boatyard"], "-name", "renewed-*")
        return is_idle and not owed and min(ends(host).values()) > time.time() + LIFETIME / 2

    def pause_at_rest():
        pause(False)
        assert all(map(is_at_rest, HOSTS))
        pause(True)
        return all(map(is_at_rest, HOSTS))

    for host in HOSTS:
        put(host, f"/run/systemd/system/{JOB}.service.d/pause.conf", "[Service]\nExecCondition=test ! -e /run/paused\n")
        sudo(host, "systemctl", "daemon-reload")
    eventually(pause_at_rest, LIFETIME)
    assert bootstrap().changed == {}
    pause(False)


def test_it_can_be_turned_off():
    variables = {"renewal_enabled": False, "pki_certificate_lifetime": "30d"}
    bootstrap(**variables)
    for host in HOSTS:
        assert existing(host, f"{PKI}/renewal-client.key", f"/etc/systemd/system/{JOB}.timer") == []
        assert JOB not in sudo(host, "systemctl", "list-units", "--all")
    play("boatyard.kube.status", status_strict=True, **variables)
