import ssl
import subprocess
from dataclasses import replace
from datetime import timedelta

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._pki import authority, host_certificates, signing, x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import SHARED_FILES, Certificate
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import read_shared
from ansible_collections.boatyard.kube.plugins.module_utils._pki.sources import Sources

WEB = Certificate("web", "system:node:" + "n" * 63, ["server"], sans=["Web.Example.org", "fd00::1", "192.0.2.1"])


class Cluster:
    def __init__(self, root):
        self.signer, self.host = root / "signer", root / "host"
        self.authorities = self.ensure(self.signer)

    def ensure(self, folder):
        return authority.ensure_shared(str(folder), Sources(), {}, Changes(False), pytest.fail)

    def request(self, wanted):
        return host_certificates.request(str(self.host), [wanted], self.authorities, Changes(False))

    def issue(self, wanted):
        requests, reasons = self.request(wanted)
        host_certificates.install(
            str(self.host), [wanted], signing.sign_all(str(self.signer), [wanted], requests, {}), Changes(False)
        )
        return reasons.get(wanted.name)

    def certificate(self):
        return x509.load_certificate((self.host / "web.crt").read_text())


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


@pytest.mark.parametrize("algorithm", ["ecdsa-p256", "rsa-2048"])
def test_openssl_accepts_the_chain_strictly(cluster, algorithm):
    cluster.issue(replace(WEB, algorithm=algorithm))
    verify = ["openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-verify_hostname", "web.example.org"]
    subprocess.run([*verify, "-CAfile", cluster.host / "ca.crt", cluster.host / "web.crt"], check=True)
    assert sorted(path.name for path in cluster.host.iterdir()) == ["ca.crt", "web.crt", "web.key"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"sans": list(reversed(WEB.sans))}, None),
        ({"sans": ["other"]}, "its SANs changed"),
        ({"organizations": ["group"]}, "its subject changed"),
        ({"usages": ["client"]}, "its usages changed"),
        ({"algorithm": "rsa-2048"}, "its key is of another type"),
        ({"issuer": "etcd/ca"}, "its issuer changed"),
        ({"days": 30}, "its lifetime changed"),
        ({"days": 9999}, "its lifetime changed"),
    ],
)
def test_it_is_reissued_once_when_it_no_longer_fits(cluster, change, reason):
    cluster.issue(WEB)
    assert [cluster.issue(replace(WEB, **change)) for _ in range(2)] == [reason, None]


@pytest.mark.parametrize(("days", "reason"), [(240, None), (250, "less than a third of its life is left")])
def test_it_is_renewed_in_its_last_third(cluster, monkeypatch, days, reason):
    cluster.issue(WEB)
    later = x509.now() + timedelta(days=days)
    monkeypatch.setattr(x509, "now", lambda: later)
    assert cluster.issue(WEB) == reason


@pytest.mark.parametrize("name", ["web.crt", "web.key"])
def test_a_damaged_file_is_replaced(cluster, name):
    cluster.issue(WEB)
    (cluster.host / name).write_text("-----BEGIN")
    assert "damaged" in cluster.issue(WEB)
    assert cluster.issue(WEB) is None


def test_a_request_that_is_never_signed_leaves_the_pair_working(cluster):
    cluster.issue(WEB)
    cluster.request(replace(WEB, algorithm="rsa-2048"))
    assert cluster.issue(WEB) is None
    assert cluster.issue(replace(WEB, sans=["other"])) == "its SANs changed"


def test_a_host_cannot_choose_its_own_subject(cluster):
    requests, _ = cluster.request(replace(WEB, organizations=["system:masters"]))
    signed = signing.sign_all(str(cluster.signer), [WEB], requests, {})
    assert "system:masters" not in x509.load_certificate(signed["web"]).subject.rfc4514_string()


def test_a_leaf_never_outlives_its_authority(cluster):
    cluster.issue(replace(WEB, days=9999))
    assert x509.validity(cluster.certificate())[1] == x509.validity(x509.load_certificate(cluster.authorities["ca"]))[1]


@pytest.mark.parametrize("written", range(len(SHARED_FILES) + 1))
def test_an_interrupted_first_run_keeps_what_it_made(cluster, written):
    before = read_shared(str(cluster.signer))
    for name in SHARED_FILES[written:]:
        (cluster.signer / name).unlink()
    cluster.ensure(cluster.signer)
    after = read_shared(str(cluster.signer))
    assert set(after) >= set(SHARED_FILES)
    assert all(after[name] == before[name] for name in SHARED_FILES[:written])


def test_a_lost_key_is_never_made_anew(cluster):
    (cluster.signer / "ca.key").unlink()
    with pytest.raises(Failure, match=r"ca\.key is missing"):
        cluster.ensure(cluster.signer)


def test_a_cluster_in_use_never_gets_a_new_encryption_key(cluster):
    (cluster.signer / "super-admin.crt").touch()
    (cluster.signer / "encryption.json").unlink()
    with pytest.raises(Failure, match=r"has lost encryption\.json"):
        cluster.ensure(cluster.signer)


def test_another_clusters_secrets_are_refused(cluster, tmp_path):
    cluster.ensure(tmp_path / "other")
    with pytest.raises(Failure, match="belongs to another"):
        authority.receive(str(tmp_path / "other"), read_shared(str(cluster.signer)), {}, Changes(False))


@pytest.mark.parametrize(
    ("minutes", "reason"), [(35, None), (45, "less than a third of its life is left"), (61, "it has expired")]
)
def test_a_lifetime_of_an_hour(cluster, monkeypatch, minutes, reason):
    short = replace(WEB, days=1 / 24)
    cluster.issue(short)
    later = x509.now() + timedelta(minutes=minutes)
    monkeypatch.setattr(x509, "now", lambda: later)
    assert cluster.issue(short) == reason


def test_no_damaged_byte_goes_unnoticed_or_stops_the_check(cluster):
    cluster.issue(WEB)
    der = ssl.PEM_cert_to_DER_cert((cluster.host / "web.crt").read_text())
    key, issuer = (
        x509.load_key((cluster.host / "web.key").read_text()),
        x509.load_certificate(cluster.authorities["ca"]),
    )
    signed = der.index(cluster.certificate().tbs_certificate_bytes) + len(cluster.certificate().tbs_certificate_bytes)
    for at in range(signed):
        damaged = ssl.DER_cert_to_PEM_cert(der[:at] + bytes([der[at] ^ 0x55]) + der[at + 1 :])
        assert x509.reason_to_reissue(WEB, damaged, key, issuer)
