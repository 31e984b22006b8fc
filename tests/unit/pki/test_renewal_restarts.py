"""Which components a renewal restarts, with a stand-in for systemd and for the other control planes."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._host import health, systemd, units
from ansible_collections.boatyard.kube.plugins.module_utils._host.component import Component, converge
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes, File
from ansible_collections.boatyard.kube.plugins.module_utils._host.kubeconfig_writer import KubeconfigSpec
from ansible_collections.boatyard.kube.plugins.module_utils._pki import x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.renewal import restarts, turns
from ansible_collections.boatyard.kube.plugins.module_utils._pki.renewal.config import Config

API, SCHEDULER = "kube-apiserver", "kube-scheduler"


class ControlPlane:
    def __init__(self, root):
        self.root, self.started, self.stopped = root, [], set()
        self.age, self.has_turn, self.has_peer, self.is_healthy = 0, True, True, True

    def component(self, name):
        more = {"max_age_days": 240, "rolling": True} if name == API else {"inputs": [f"{self.root}/{name}.crt"]}
        return Component(name, [File(f"{self.root}/{name}.conf", "planned")], **more)

    def control(self, verb, unit=""):
        if verb == "restart":
            self.started.append(unit.removesuffix(".service"))
            self.age, self.is_healthy = 0, True

    def status(self, unit):
        is_installed = unit == units.TARGET or (self.root / unit.replace(".service", ".conf")).exists()
        runs = is_installed and unit not in self.stopped
        return systemd.Status(runs, runs, "", "", runs, self.age)

    def renew(self, name, minutes_left=1000):
        path = self.root / f"{name}.crt"
        wanted = SimpleNamespace(name=name)
        restarts.note_readers(SimpleNamespace(path=str(path), wanted=wanted, time_left=timedelta(minutes=minutes_left)))
        path.write_text("renewed")

    def round(self, **settings):
        self.started, problems = [], {}
        list(restarts.restart_due(Config("cp1", {}, [], is_control_plane=True, **settings), problems))
        return self.started + list(problems.values())

    def is_as_planned(self, name):
        changes = Changes(True)
        converge(self.component(name), changes, pytest.fail)
        return not changes.result()["changed"]


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = ControlPlane(tmp_path)
    monkeypatch.setattr(paths, "STATE", str(tmp_path / "state"))
    monkeypatch.setattr(paths, "UNITS", str(tmp_path / "units"))
    monkeypatch.setattr(units, "TARGET_FILE", replace(units.TARGET_FILE, path=str(tmp_path / "units/target")))
    monkeypatch.setattr(systemd, "control", host.control)
    monkeypatch.setattr(systemd, "status", host.status)
    monkeypatch.setattr(health, "is_healthy", lambda _: host.is_healthy)
    monkeypatch.setattr(turns, "taking", lambda _: nullcontext(host.has_turn))
    monkeypatch.setattr(turns, "another_api_server_is_ready", lambda _: host.has_peer)
    for name in ("etcd", API, SCHEDULER):
        converge(host.component(name), Changes(False), pytest.fail)
    return host


def test_only_the_reader_restarts_in_its_turn_and_a_playbook_then_has_nothing_to_do(host):
    host.renew(SCHEDULER)
    host.renew("apiserver-kubelet-client")
    host.has_turn = False
    assert host.round() == []
    host.has_turn = True
    assert [host.round(), host.round()] == [[SCHEDULER], []]
    assert host.is_as_planned(SCHEDULER)


def test_an_api_server_restarts_first_if_its_connections_would_outlive_their_certificate(host):
    host.renew(SCHEDULER)
    host.renew("apiserver-kubelet-client", minutes_left=2)
    assert [host.round(), host.round()] == [[API, SCHEDULER], []]


def test_an_old_api_server_restarts_only_beside_another_or_if_there_is_no_other(host):
    host.age, host.has_peer = 241 * 86400, False
    assert host.round() == ["kube-apiserver is due to restart, and no other one is ready"]
    assert [host.round(is_only_control_plane=True), host.round()] == [[API], []]


def test_an_api_server_that_serves_nobody_needs_no_turn(host):
    host.age, host.has_peer, host.has_turn, host.is_healthy = 400 * 86400, False, False, False
    assert host.round() == [API]


def test_a_stopped_unit_stays_stopped(host):
    host.stopped.add(f"{SCHEDULER}.service")
    host.renew(SCHEDULER)
    assert host.round() == []


def test_an_edit_by_hand_outlasts_the_restart(host):
    (host.root / f"{SCHEDULER}.conf").write_text("edited")
    host.renew(SCHEDULER)
    assert [host.round(), (host.root / f"{SCHEDULER}.conf").read_text()] == [[SCHEDULER], "edited"]


def test_so_does_an_edit_of_a_kubeconfig(host):
    (host.root / "any.pem").write_text(x509.new_key("ecdsa-p256"))
    path, embedded = host.root / "client.conf", [str(host.root / "any.pem")] * 3
    planned = replace(host.component(SCHEDULER), kubeconfigs=[KubeconfigSpec(str(path), "https://gone", *embedded)])
    converge(planned, Changes(False), pytest.fail)
    path.write_text(path.read_text().replace("https://gone", "https://other"))
    host.renew(SCHEDULER)
    assert [host.round(), "https://other" in path.read_text()] == [[SCHEDULER], True]


def test_etcd_is_left_to_a_playbook(host):
    host.renew("etcd")
    assert host.round() == [
        "cannot restart etcd: a flag of yours names a renewed certificate; run boatyard.kube.certificates"
    ]
    converge(host.component("etcd"), Changes(False), pytest.fail)
    assert host.round() == []
