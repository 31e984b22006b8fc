"""Inspection and renewal of folders that real kubeadm made. Needs no root."""

import json
import os
import random
import shutil
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._kubeadm import (
    kubelet_certificate,
    processes,
    renewal,
    static_pods,
)
from ansible_collections.boatyard.kube.plugins.module_utils._pki import info, locations, report, x509

from tests import lab
from tests.integration.images.support.servers import free_port, running, serving
from tests.lab import binaries, releases
from tests.scenarios.cluster import eventually

SANS = ["api.example.org", "fd00::7"]
LEAVES = 11


def kubeadm(*arguments):
    program = binaries.fetch(releases.kubernetes(lab.KUBE_VERSION)) / "bin" / "kubeadm"
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def make(root, algorithm):
    api = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    init = {"localAPIEndpoint": {"advertiseAddress": "192.0.2.1"}, "nodeRegistration": {"name": "one"}}
    cluster = {
        "kubernetesVersion": f"v{lab.KUBE_VERSION}",
        "certificatesDir": str(root / "pki"),
        "encryptionAlgorithm": algorithm,
        "certificateValidityPeriod": "2400h",
        "apiServer": {"certSANs": SANS},
    }
    documents = [{**api, "kind": "InitConfiguration", **init}, {**api, "kind": "ClusterConfiguration", **cluster}]
    (root / "config").write_text("\n---\n".join(map(json.dumps, documents)))
    kubeadm("init", "phase", "certs", "all", "--config", root / "config")
    kubeadm("init", "phase", "kubeconfig", "all", "--config", root / "config", "--kubeconfig-dir", root)
    return root


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return {name: make(tmp_path_factory.mktemp("kubeadm"), name) for name in ("RSA-2048", "ECDSA-P256")}


@pytest.fixture
def root(made, tmp_path, request):
    return shutil.copytree(made[getattr(request, "param", "ECDSA-P256")], tmp_path / "kubernetes")


def folders(root):
    return locations.Folders(str(root / "pki"), str(root), str(root / "kubelet"))


def renew(root, everything=False, days=None, check=False):
    problems = Problems()
    reasons = renewal.renew(folders(root), everything, days, Changes(check), problems)
    return {os.path.relpath(path, root): reason for path, reason in reasons.items()}, problems.found


def content(root):
    return {path: (path.read_bytes(), path.stat().st_mode) for path in root.rglob("*") if path.is_file()}


def identities(root):
    loaded = [x509.load_certificate(place.pem) for place in locations.on_host(folders(root))]
    return [(found.subject, x509.public_pem(found), set(found.extensions)) for found in loaded]


def advance_clock(monkeypatch, days):
    then = x509.now() + timedelta(days=days)
    monkeypatch.setattr(x509, "now", lambda: then)


@pytest.mark.parametrize("root", ["RSA-2048", "ECDSA-P256"], indirect=True)
def test_renewing_all_changes_only_the_dates(root):
    admin = root / "admin.conf"
    admin.write_text(f"# client-certificate-data: a note\n{admin.read_text()}")
    admin.chmod(0o640)
    before, files = identities(root), content(root)
    assert renew(root) == ({}, [])
    predicted = renew(root, everything=True, check=True)
    assert content(root) == files

    assert renew(root, everything=True) == predicted
    changed = {path for path, now in content(root).items() if now != files[path]}
    assert (changed, len(changed)) == ({root / name for name in predicted[0]}, LEAVES)
    assert identities(root) == before
    assert all(path.stat().st_mode == files[path][1] for path in changed)
    assert len(set(admin.read_text().splitlines()) - set(files[admin][0].decode().splitlines())) == 1
    assert yaml.safe_load(admin.read_text())["kind"] == "Config"
    assert {entry["days_left"] for entry in info.describe_all(folders(root)) if not entry["authority"]} <= {
        99,
        100,
    }
    strict = ["openssl", "verify", "-x509_strict", "-CAfile", root / "pki/ca.crt", root / "pki/apiserver.crt"]
    subprocess.run(strict, check=True)


@pytest.mark.parametrize(("days", "reason"), [(66, None), (67, "less than a third"), (101, "it has expired")])
def test_what_is_due_is_renewed_once(root, monkeypatch, days, reason):
    advance_clock(monkeypatch, days)
    reasons, problems = renew(root)
    assert (len(reasons), problems) == (LEAVES if reason else 0, [])
    assert all(why.startswith(reason) for why in reasons.values())
    assert renew(root) == ({}, [])


def test_a_lifetime_is_taken_and_no_leaf_outlives_its_ca(root):
    assert set(renew(root, days=36500)[0].values()) == {"its lifetime changed"}
    ends = {entry["path"]: entry["not_after"] for entry in info.describe_all(folders(root))}
    assert ends[f"{root}/pki/apiserver.crt"] == ends[f"{root}/pki/ca.crt"]
    assert renew(root, days=36500) == renew(root) == ({}, [])


def test_a_replaced_ca_reaches_its_leaves_and_kubeconfigs(root, made):
    for name in ("ca.crt", "ca.key"):
        shutil.copy(made["RSA-2048"] / "pki" / name, root / "pki")
    reasons, _ = renew(root)
    assert (len(reasons), set(reasons.values())) == (6, {"its issuer changed"})
    assert locations.in_kubeconfig(str(root / "scheduler.conf"))[0].pem == (root / "pki/ca.crt").read_text()
    assert renew(root) == ({}, [])


def test_an_external_ca_and_a_damaged_file_are_named_and_the_rest_is_renewed(root):
    (root / "pki/etcd/ca.key").unlink()
    assert renew(root) == ({}, [])
    (root / "pki/apiserver.crt").write_text((root / "pki/apiserver.crt").read_text()[:300])
    reasons, (damaged, external) = renew(root, everything=True)
    assert len(reasons) == LEAVES - 5
    assert "apiserver.crt is damaged" in damaged
    assert "etcd/ca.key is not on this host, so the CA is external" in external


def test_only_a_copy_of_admin_conf_gets_its_new_certificate(root, made):
    copy, other = Path(shutil.copy(root / "admin.conf", root / "copy")), root / "other"
    shutil.copy(made["RSA-2048"] / "admin.conf", other)
    renew(root, everything=True)
    changes = Changes(False)
    for path in (copy, copy, other, root / "absent"):
        renewal.update_admin_copy(folders(root), str(path), changes)
    assert (changes.paths, copy.read_text()) == ([str(copy)], (root / "admin.conf").read_text())


def test_only_a_nodes_own_certificate_is_signed_again(root, made, monkeypatch):
    assert kubelet_certificate.expired(folders(root)) == {}
    advance_clock(monkeypatch, 400)
    (signed,) = kubelet_certificate.sign(str(root / "pki"), kubelet_certificate.expired(folders(root))).values()
    assert not x509.has_expired(x509.load_certificate(signed))
    for path in (root / "super-admin.conf", made["RSA-2048"] / "kubelet.conf"):
        with pytest.raises(Failure, match="gave to a node"):
            kubelet_certificate.sign(str(root / "pki"), {"given": locations.in_kubeconfig(str(path))[1].pem})


def test_the_report_has_bundles_json_damage_and_old_cas(root, monkeypatch):
    pki = root / "pki"
    (pki / "bundle.crt").write_text((pki / "ca.crt").read_text() + (pki / "etcd/ca.crt").read_text())
    (pki / "empty.crt").touch()
    (root / "json.conf").write_text(json.dumps(yaml.safe_load((root / "admin.conf").read_text())))
    advance_clock(monkeypatch, 3000)
    monkeypatch.setattr(report.paths, "KUBERNETES", str(root))
    monkeypatch.setattr(report.paths, "PKI", str(pki))
    entries = info.describe_all(folders(root))
    assert set(SANS) < set(next(entry["sans"] for entry in entries if entry["path"].endswith("/apiserver.crt")))
    lines = report.table("kubeadm", entries, {f"{root}/admin.conf": "why"}, check_mode=True)
    rows = {line.split("  ")[0]: line for line in lines}
    assert rows["pki/bundle.crt #2"].endswith("CA, in its last third")
    assert rows["pki/empty.crt"].endswith("DAMAGED")
    assert rows["scheduler.conf"].endswith("EXPIRED")
    assert rows["json.conf"].endswith("would be renewed: why")
    assert sum("rotate_ca" in warning for warning in report.warnings("boatyard", entries)) == 3


@pytest.mark.filterwarnings("ignore:Parsed a serial number")
def test_no_damage_to_a_certificate_stops_the_listing(root, tmp_path):
    chance, whole, folder = random.Random(5), (root / "pki/apiserver.crt").read_text(), tmp_path / "damaged"
    folder.mkdir()
    for number in range(500):
        at = chance.randrange(len(whole))
        (folder / f"{number}.crt").write_text(whole[:at] + chance.choice("AQgw/9") + whole[at + 1 :])
    entries = info.describe_all(locations.Folders(*[str(folder)] * 3))
    assert (len(entries), {entry["damaged"] for entry in entries}) == (500, {True, False})


def test_a_process_is_older_only_than_what_was_written_after_its_start(tmp_path):
    earlier, later = tmp_path / "earlier", tmp_path / "later"
    earlier.touch()
    time.sleep(0.1)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        time.sleep(0.1)
        later.touch()
        process = processes.of_id(child.pid)
        assert [process.is_older_than([str(path)]) for path in (earlier, later)] == [False, True]
        child.communicate(b"\n")
    assert not process.is_alive()


def test_an_etcd_member_is_redundant_only_while_the_others_are_a_majority(root):
    pki = root / "pki/etcd"
    peers = {name: f"http://127.0.0.1:{free_port()}" for name in "abc"}
    with ExitStack() as everything:
        pods, stacks = {}, {name: everything.enter_context(ExitStack()) for name in peers}
        for name, peer in peers.items():
            url = f"https://127.0.0.1:{free_port()}"
            flags = {
                "name": name,
                "data-dir": str(root / name),
                **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), url),
                **dict.fromkeys(("listen-peer-urls", "initial-advertise-peer-urls"), peer),
                "initial-cluster": ",".join(map("=".join, peers.items())),
                "client-cert-auth": "true",
                "trusted-ca-file": f"{pki}/ca.crt",
                "cert-file": f"{pki}/server.crt",
                "key-file": f"{pki}/server.key",
            }
            pods[name] = static_pods.StaticPod("etcd", flags, str(root))
            command = [lab.tool("etcd"), *(f"--{flag}={value}" for flag, value in flags.items())]
            # No member answers before a second one has started, so only the last is waited for.
            ready = pods[name].is_healthy if name == "c" else lambda: True
            stacks[name].enter_context(running(command, root / f"{name}.log", ready))
        assert eventually(pods["a"].is_redundant)
        renew(root, everything=True)
        assert pods["a"].serves_new_certificate()
        stacks["c"].close()
        assert eventually(pods["a"].is_healthy)
        assert not pods["a"].is_redundant()


@pytest.mark.parametrize(
    ("endpoint", "status", "redundant"),
    [("127.0.0.9", 200, True), ("127.0.0.9", 500, False), ("127.0.0.2", 200, False)],
)
def test_an_api_server_is_redundant_only_if_clients_reach_another(root, monkeypatch, endpoint, status, redundant):
    """kubectl and the other API server are fakes."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(root / "pki/apiserver.crt", root / "pki/apiserver.key")
    admin = root / "admin.conf"
    admin.write_text(admin.read_text().replace("192.0.2.1", endpoint))
    with serving(lambda request: request.reply(status), tls) as other:
        endpoints = [{"addresses": [address]} for address in ("127.0.0.1", "127.0.0.2")]
        listed = {"endpoints": endpoints, "ports": [{"port": int(other.partition(":")[2])}]}
        (root / "kubectl").write_text(f"#!/bin/sh\necho '{json.dumps(listed)}'\n")
        (root / "kubectl").chmod(0o755)
        monkeypatch.setenv("PATH", str(root))
        pod = static_pods.StaticPod("kube-apiserver", {"advertise-address": "127.0.0.2"}, str(root))
        assert pod.is_redundant() == redundant
