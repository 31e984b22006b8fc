"""Rounds of renewal on a control plane and a worker, which are folders, with a real API server between them."""

import base64
import json
import os
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from unittest import mock

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._agents import certificate_renewer
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._host.kubeconfig_writer import KubeconfigSpec
from ansible_collections.boatyard.kube.plugins.module_utils._k8s.client import Access, Client
from ansible_collections.boatyard.kube.plugins.module_utils._pki import authority, host_certificates, signing, x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import Certificate
from ansible_collections.boatyard.kube.plugins.module_utils._pki.renewal import config, report, requests, turns
from ansible_collections.boatyard.kube.plugins.module_utils._pki.rotation.rotation_record import Rotation
from ansible_collections.boatyard.kube.plugins.module_utils._pki.sources import Sources

from tests import lab
from tests.integration.images.support.cluster import api_server

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/boatyard-renewal"
ADMIN = Certificate("super-admin", "admin", ["client"], organizations=["system:masters"], days=100)
PROXY = Certificate("kube-proxy-client", "system:kube-proxy", ["client"], days=100)


def of_worker(name):
    return [
        Certificate("renewal-client", f"boatyard:host:{name}", ["client"], organizations=["boatyard:hosts"], days=100),
        Certificate("kubelet", f"system:node:{name}", ["server"], "ca", ["system:nodes"], [name, "fd00::1"], days=100),
        PROXY,
    ]


class Host:
    def __init__(self, folder, signer, url, name, wanted, **settings):
        self.folder, self.pki, self.signer, self.wanted = folder, folder / "pki", signer, wanted
        identity = self.pki / wanted[0].name
        access = Access(url, str(lab.CA_CERT), f"{identity}.crt", f"{identity}.key")
        issuers = {item.name: item.issuer for item in wanted}
        self.config = config.Config(name, issuers, [access], node_clients=[PROXY.common_name], **settings)
        self.issue(days_ago=60)

    def due(self, renew=False):
        """What a playbook would issue: the requests and the reasons."""
        authorities = {"ca": (self.signer / "ca.crt").read_text()}
        return host_certificates.request(str(self.pki), self.wanted, authorities, Changes(False), renew)

    def issue(self, days_ago):
        with mock.patch.object(x509, "now", return_value=x509.now() - timedelta(days=days_ago)):
            signed = signing.sign_all(str(self.signer), self.wanted, self.due(renew=True)[0], {})
        host_certificates.install(str(self.pki), self.wanted, signed, Changes(False))

    @contextmanager
    def entered(self):
        places = {"PKI": str(self.pki), "KUBERNETES": str(self.folder), "STATE": str(self.folder / "state")}
        with mock.patch.multiple(paths, **places), mock.patch.object(report, "PATH", str(self.folder / "report")):
            yield

    def round(self, **settings):
        with self.entered():
            certificate_renewer.run_round(replace(self.config, **settings))
            return report.problems()

    def days_left(self):
        found = (x509.load_certificate((self.pki / f"{item.name}.crt").read_text()) for item in self.wanted)
        return [round((x509.validity(item)[1] - x509.now()) / timedelta(days=1)) for item in found]


@pytest.fixture(scope="module")
def signer(tmp_path_factory):
    lab.ensure_credentials()
    folder = tmp_path_factory.mktemp("cp") / "pki"
    with mock.patch.object(x509, "now", return_value=x509.now() - timedelta(days=200)):
        authority.ensure_shared(str(folder), Sources(), {}, Changes(False), pytest.fail)
    return folder


@pytest.fixture(scope="module")
def server(signer, tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("api"), {"client-ca-file": signer / "ca.crt"}) as found:
        for item in config.rights():
            found.change("POST", f"/apis/{item['apiVersion']}/{item['kind'].lower()}s", item)
        found.change("POST", "/api/v1/nodes", {"metadata": {"name": "node1"}})
        yield found


@pytest.fixture
def control_plane(signer, server):
    server.request("DELETE", config.REQUESTS)
    (signer / "rotation.json").unlink(missing_ok=True)
    return Host(signer.parent, signer, server.url, "cp1", [ADMIN], is_control_plane=True)


@pytest.fixture
def worker(signer, server, tmp_path):
    return Host(tmp_path, signer, server.url, "node1", of_worker("node1"), is_node=True)


def listed(server):
    return json.loads(server.request("GET", config.REQUESTS).data)["items"]


def test_a_worker_gets_its_own_certificates_again_and_a_playbook_then_finds_none_due(control_plane, worker, server):
    keys = {path: path.read_text() for path in worker.pki.glob("*.key")}
    stem = worker.pki / PROXY.name
    spec = KubeconfigSpec(str(worker.folder / "proxy.conf"), server.url, str(lab.CA_CERT), f"{stem}.crt", f"{stem}.key")
    Changes(False).write(spec.file())
    assert [worker.round(), worker.round(), len(listed(server))] == [[], [], 3]
    assert [control_plane.round(), worker.round()] == [[], []]
    assert worker.days_left() + control_plane.days_left() == [100] * 4
    assert worker.due() == control_plane.due() == ({}, {})
    assert {path: path.read_text() for path in worker.pki.glob("*.key")} == keys
    assert not Changes(True).write(spec.file())
    assert [worker.round(), len(listed(server))] == [[], 3]


@pytest.mark.parametrize(("days_ago", "days_left"), [(39, 61), (51, 100), (150, 100), (-20, 100)])
def test_a_control_plane_renews_from_half_of_the_life_and_after_a_wrong_clock(control_plane, days_ago, days_left):
    control_plane.issue(days_ago)
    assert [control_plane.round(), control_plane.days_left()] == [[], [days_left]]


def test_a_certificate_that_a_worker_should_not_have_is_denied_even_if_a_person_approves(control_plane, worker, server):
    worker = Host(worker.folder, worker.signer, server.url, "node1", [worker.wanted[0], ADMIN])
    worker.round()
    for request in listed(server):
        approved = {**request, "status": {"conditions": [{"type": "Approved", "status": "True"}]}}
        server.change("PUT", f"{config.REQUESTS}/{request['metadata']['name']}/approval", approved)
    control_plane.round()
    (problem,) = worker.round()
    assert "'admin' in the groups ['system:masters'] is not an identity of 'node1'" in problem
    assert worker.days_left() == [100, 40]


def test_a_host_whose_node_is_gone_is_told_so_until_a_playbook_has_renewed(control_plane, signer, server, tmp_path):
    removed = Host(tmp_path, signer, server.url, "node9", of_worker("node9"))
    removed.round()
    control_plane.round()
    assert [problem.endswith("there is no Node 'node9'") for problem in removed.round()] == [True, True]
    assert removed.days_left() == [40] * 3
    os.utime(removed.folder / "report", (1, 1))
    with removed.entered():
        assert report.problems() == []


def test_an_answer_for_another_key_is_not_installed(control_plane, worker, server):
    worker.round()
    for request in listed(server):
        path = f"{config.REQUESTS}/{request['metadata']['name']}"
        server.change("PATCH", f"{path}/approval", {"status": {"conditions": [{"type": "Approved", "status": "True"}]}})
        other = base64.b64encode((control_plane.pki / "super-admin.crt").read_bytes()).decode()
        server.change("PATCH", f"{path}/status", {"status": {"certificate": other}})
    assert [problem.endswith("it is not for this host's key") for problem in worker.round()] == [True] * 3
    assert [worker.round(), control_plane.round(), worker.round(), worker.days_left()] == [[], [], [], [100] * 3]


def test_a_request_that_nobody_signs_becomes_a_problem(control_plane, worker):
    worker.round()
    with mock.patch.object(x509, "now", return_value=x509.now() + timedelta(hours=1)):
        assert ["nobody signs the request" in problem for problem in worker.round()] == [True] * 3


def test_all_stand_back_during_a_rotation(control_plane, worker, server):
    worker.round()
    (control_plane.pki / "rotation.json").write_text(Rotation().begin({}, {}).text)
    assert [control_plane.round(), control_plane.days_left()] == [[], [40]]
    assert [request["status"] for request in listed(server)] == [{}] * 3

    server.request("DELETE", config.REQUESTS)
    (worker.pki / "ca.crt").write_text((worker.pki / "ca.crt").read_text() + lab.CA_CERT.read_text())
    assert [worker.round(), listed(server)] == [[], []]


def test_what_cfssl_signs_is_named_and_not_asked_for(control_plane, worker, server):
    for host in (control_plane, worker):
        assert host.round(remote_issuers=["ca"]) == [], "the playbook would not renew them yet"
        host.issue(days_ago=70)
        problems = host.round(remote_issuers=["ca"])
        assert len(problems) == len(host.wanted)
        assert all("cfssl has the key of the CA ca; run boatyard.kube.certificates" in item for item in problems)
    assert listed(server) == []


def test_a_damaged_certificate_does_not_hold_up_the_others(control_plane, worker):
    (worker.pki / "kubelet.crt").write_text("damaged")
    worker.round()
    control_plane.round()
    (problem,) = worker.round()
    assert "kubelet.crt: it or its CA's certificate is missing or damaged" in problem
    assert worker.due()[1] == {"kubelet": "its file is damaged"}


def test_a_host_passes_over_a_server_that_is_off_and_needs_its_rights(worker):
    (access,) = worker.config.servers
    assert isinstance(requests.connect([replace(access, server="https://127.0.0.1:1"), access]), Client)
    stem = worker.pki / PROXY.name
    with pytest.raises(Failure, match=r"refuses .*kube-proxy-client\.crt: .*forbidden"):
        requests.connect([replace(access, cert_file=f"{stem}.crt", key_file=f"{stem}.key")])


def test_the_check_fails_on_a_node_without_its_certificate_but_not_without_its_api_server(worker, monkeypatch):
    monkeypatch.setattr(certificate_renewer.systemd, "status", lambda _: mock.Mock(running=True))
    cut_off = replace(worker.config, servers=[replace(worker.config.servers[0], server="https://127.0.0.1:1")])
    certificate_renewer.check(cut_off)
    with pytest.raises(Failure, match="accepts no connection"):
        certificate_renewer.check(replace(cut_off, is_node=False))
    (worker.pki / "renewal-client.crt").unlink()
    with pytest.raises(Failure, match="which the role pki issues"):
        certificate_renewer.check(worker.config)


def test_control_planes_take_turns_and_a_dead_holder_is_passed_over(control_plane, server):
    first, second = control_plane.config, replace(control_plane.config, node_name="cp2")
    with turns.taking(first) as has_first, turns.taking(second) as has_second:
        assert (has_first, has_second) == (True, False)
    with turns.taking(second) as has_second:
        server.change("PATCH", LEASE, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})
        with turns.taking(first) as has_first:
            assert (has_first, has_second) == (True, True)
