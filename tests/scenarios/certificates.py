"""What the scenarios of the playbook `certificates` share."""

import json
import socket
import ssl
import threading
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests import lab
from tests.leaks import assert_hidden

from . import cluster
from .cluster import refusal, sudo
from .host_files import find
from .playbooks import play

PKI = "/etc/kubernetes/pki"


def run(*arguments, **variables):
    done = play("boatyard.kube.certificates", *arguments, **variables)
    assert_hidden(done.output)
    return done


def digests(*hosts):
    """Of every certificate, key and kubeconfig."""
    listing = ("find", "/etc/kubernetes", "/root", "-type", "f", "-regex", r".*\(\.crt\|\.key\|\.conf\|kube/config\)")
    lines = ((h, line) for h in hosts for line in sudo(h, *listing, "-exec", "sha256sum", "{}", "+").splitlines())
    return {(host, line.split()[1]): line.split()[0] for host, line in lines}


def strict_context(host):
    """Verifies as Python 3.13 does by default."""
    context = ssl.create_default_context(cadata=sudo(host, "cat", f"{PKI}/ca.crt"))
    context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def served(host, name="kubernetes"):
    context = strict_context(host)
    raw = socket.create_connection((lab.host(host).address, 6443), 10)
    with raw, context.wrap_socket(raw, server_hostname=name) as secured:
        return secured.getpeercert()


@contextmanager
def no_failed_request(host):
    """Each request makes a new connection, and the answer depends on etcd."""
    context, url = strict_context(host), f"https://{lab.host(host).address}:6443/readyz"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    outcomes, done = [], threading.Event()

    def poll():
        while not done.wait(0.1):
            try:
                with opener.open(url, timeout=30) as answer:
                    outcomes.append(answer.read().decode())
            except OSError as error:
                outcomes.append(repr(error))

    poller = threading.Thread(target=poll)
    poller.start()
    try:
        yield
    finally:
        done.set()
        poller.join()
    assert set(outcomes) == {"ok"}


def ends(host):
    """When each of the components' certificates ends."""
    script = 'for f; do echo "$f $(openssl x509 -noout -enddate -in "$f")"; done'
    lines = sudo(host, "sh", "-c", script, "-", *find(host, [PKI], "-name", "*.crt", "!", "-name", "*ca*.crt"))
    found = (line.split(" notAfter=") for line in lines.splitlines())
    return {path: ssl.cert_time_to_seconds(end) for path, end in found}


def backdate(control_plane, *others, days_left):
    names = ("ca", "front-proxy-ca", "etcd/ca")
    pairs = [[sudo(control_plane, "cat", f"{PKI}/{name}.{kind}") for kind in ("crt", "key")] for name in names]
    for host in (control_plane, *others):
        cluster.put(host, "/run/expire.py", Path(__file__).with_name("expire.py").read_text())
        sudo(host, "python3", "/run/expire.py", str(days_left), input=json.dumps(pairs))


def expire(control_plane, *others):
    """Leaves the hosts freshly booted, with no valid leaf."""
    for host in (control_plane, *others):
        # They would replace certificates before the reboot.
        sudo(host, "systemctl", "stop", "kubelet", "boatyard-renewal*")
    backdate(control_plane, *others, days_left=-1)
    lab.reboot(control_plane, *others)
    refusal(control_plane, "sudo", "kubectl", "--request-timeout=3s", "get", "nodes")
