"""The client against real multirootca, set up as the role does it. A fake server gives the wrong answers."""

import json
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._components import cfssl as role
from ansible_collections.boatyard.kube.plugins.module_utils._components.cfssl import CfsslOptions
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._pki import cfssl, cfssl_keys, sources, x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import Certificate

from tests import lab
from tests.integration.images.support.servers import free_port, listens, running, serving
from tests.leaks import assert_hidden

TOKEN = "0123456789abcdef" * 2
SERVING = Certificate("tls", "cfssl", ["server"], "tls-ca", sans=["127.0.0.1"])
NODE = Certificate("kubelet-client", "system:node:a", ["client"], organizations=["system:nodes"])


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(cfssl, "PAUSES_SECONDS", (0, 0))


def ensure_keys(folder, check_mode=False, ca_days=3650):
    changes = Changes(check_mode)
    keys = cfssl_keys.ServerKeys(str(folder), {label: label for label in role.LABELS}, SERVING, ca_days)
    return cfssl_keys.ensure(keys, changes), changes


@contextmanager
def multirootca(folder, ca_days=3650):
    options = CfsslOptions(token=TOKEN, bind_address="127.0.0.1", port=free_port())
    pem, _ = ensure_keys(folder, ca_days=ca_days)
    for file in role.configuration(options, str(folder)):
        Changes(False).write(replace(file, owner=""))
    command = [lab.tool("multirootca"), *role.arguments(options, str(folder))]
    with running(command, folder / "log", lambda: listens(options.port)):
        yield cfssl.Server(f"https://127.0.0.1:{options.port}", TOKEN, pem, "kubernetes")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cfssl")


@pytest.fixture(scope="module")
def server(folder):
    with multirootca(folder) as found:
        yield found


def new_key(algorithm="ecdsa-p256"):
    return x509.load_key(x509.new_key(algorithm))


def issue(server, wanted=NODE, claimed=None):
    request = x509.new_request(claimed or wanted, new_key(wanted.algorithm))
    return cfssl.sign(server, wanted, request, cfssl.authority(server))


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_each_label_has_a_ca_of_its_own(server, folder):
    served = {label: cfssl.authority(replace(server, label=label)) for label in role.LABELS}
    assert served == {label: (folder / f"{label}.crt").read_text() for label in role.LABELS}
    assert len(set(served.values())) == 3


@pytest.mark.parametrize(
    "wanted",
    [
        NODE,
        replace(NODE, common_name="system:node:" + "long" * 20, organizations=["b", "a"], algorithm="rsa-2048"),
        Certificate("api", "api", ["server"], sans=["Upper.example", "*.example.org", "192.0.2.1", "fd00::1", "::1"]),
        Certificate("peer", "a", ["server", "client"], sans=["a", "a"]),
    ],
    ids=["client", "long", "server", "peer"],
)
def test_what_is_signed_fits_and_passes_strict_verification(server, folder, wanted, tmp_path):
    pem = issue(server, wanted)
    assert x509.mismatch(wanted, x509.load_certificate(pem), x509.load_certificate(cfssl.authority(server))) == ""
    (tmp_path / "leaf").write_text(pem)
    verified = subprocess.run(
        ["openssl", "verify", "-x509_strict", "-CAfile", folder / "kubernetes.crt", tmp_path / "leaf"], check=False
    )
    assert verified.returncode == 0


def test_the_modules_options_may_be_pasted_from_windows(server, folder):
    untidy = "\ufeff" + server.ca_cert.replace("\n", "\r\n")
    given = {"url": server.url.removeprefix("https://") + "/", "ca_cert": untidy, "labels": {"ca": "kubernetes"}}
    read = sources.read_servers({"cfssl": {**given, "profiles": {}}, "cfssl_token": f"{TOKEN.upper()}\r\n"})
    issued, authority = map(x509.load_certificate, (issue(read["ca"]), (folder / "kubernetes.crt").read_text()))
    assert x509.is_signed_by(issued, authority)


def test_a_host_does_not_choose_its_names_or_groups(server):
    found = x509.load_certificate(issue(server, claimed=replace(NODE, sans=["kubernetes"])))
    assert "subjectAltName" not in str(found.extensions)
    plain = replace(NODE, organizations=[])
    with pytest.raises(Failure, match="claims another subject"):
        issue(server, plain, claimed=replace(plain, organizations=["system:masters"]))


def test_a_leaf_ends_with_its_ca(tmp_path):
    with multirootca(tmp_path, ca_days=30) as server:
        leaf, authority = (x509.load_certificate(pem) for pem in (issue(server), cfssl.authority(server)))
    assert x509.validity(leaf)[1] == x509.validity(authority)[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"token": "ab" * 16}, "the token is wrong"),
        ({"token": "not-hexadecimal"}, "hexadecimal digits"),
        ({"label": "other"}, "no such label"),
        ({"profiles": {"client": "other"}}, "no such profile"),
        ({"profiles": {"client": "peer"}}, "usages differ"),
        ({"ca_cert": ""}, "is not trusted"),
        ({"ca_cert": "/a/path.crt"}, "is not PEM"),
    ],
)
def test_a_refusal_names_its_cause_and_not_the_token(server, change, cause):
    changed = replace(server, **change)
    with pytest.raises(Failure, match=cause) as refusal:
        issue(changed)
    assert_hidden(f"{refusal.value} {changed}", changed.token)


def test_only_https_under_a_certified_name_and_through_no_proxy(server, monkeypatch):
    with pytest.raises(Failure, match="must start with https"):
        cfssl.authority(replace(server, url=server.url.replace("https", "http")))
    with pytest.raises(Failure, match=r"is not trusted.*mismatch"):
        cfssl.authority(replace(server, url=server.url.replace("127.0.0.1", "localhost")))
    proxied = []
    with serving(proxied.append) as proxy:
        monkeypatch.setenv("https_proxy", f"http://{proxy}")
        monkeypatch.setenv("no_proxy", "")
        assert cfssl.authority(server)
    assert proxied == []


@contextmanager
def fake_server(server, folder, *answers):
    """Serves `answers` in turn, and then repeats the last one."""
    tls, left = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), list(answers)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")

    def answer(request):
        request.rfile.read(int(request.headers["Content-Length"]))
        request.reply(*(left.pop(0) if len(left) > 1 else left[0]))

    with serving(answer, tls) as address:
        yield replace(server, url=f"https://{address}")


def success(pem):
    return 200, json.dumps({"success": True, "result": {"certificate": pem}}).encode()


@pytest.mark.parametrize("fault", ["key", "subject", "SANs", "issuer", "CA's", "not now", "outlives", "one PEM"])
def test_a_wrong_certificate_is_refused(server, folder, fault, monkeypatch):
    key, authority_pem = new_key(), cfssl.authority(server)
    label = "etcd" if fault == "issuer" else "kubernetes"
    signer_key = x509.load_key((folder / f"{label}.key").read_text())
    signer = x509.load_certificate((folder / f"{label}.crt").read_text())
    changes = {"subject": {"organizations": ["system:masters"]}, "SANs": {"sans": ["kubernetes"]}}
    with monkeypatch.context() as patch:
        if fault == "not now":
            tomorrow = x509.now() + timedelta(days=1)
            patch.setattr(x509, "now", lambda: tomorrow)
        request = x509.new_request(NODE, new_key() if fault == "key" else key)
        pem = x509.sign(replace(NODE, **changes.get(fault, {})), request, signer, signer_key)
    pem = {"CA's": x509.new_authority("a", key, 1), "one PEM": pem + authority_pem}.get(fault, pem)
    if fault == "outlives":
        authority_pem = x509.new_authority(label, signer_key, 1)
    with fake_server(server, folder, success(pem)) as fake, pytest.raises(Failure, match=f"asked for: .*{fault}"):
        cfssl.sign(fake, NODE, x509.new_request(NODE, key), authority_pem)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, b"<html>"), "not as cfssl does"),
        ((200, b"[]"), "not as cfssl does"),
        (success(None), "not as cfssl does"),
        (success("text"), "not a CA's certificate"),
        ((307, b"", {"Location": "/elsewhere"}), "HTTP 307"),
        ((200, b" " * (2 << 20)), "more than"),
        ((503,), "cannot be reached: HTTP 503"),
        ((400, json.dumps({"errors": [{"message": f"key {TOKEN}"}]}).encode()), r"key \*\*\*"),
    ],
    ids=range(8),
)
def test_an_answer_that_is_not_cfssls(server, folder, answer, cause):
    with fake_server(server, folder, answer) as odd, pytest.raises(Failure, match=cause):
        cfssl.authority(odd)


def test_a_busy_server_is_asked_again(server, folder):
    pem = cfssl.authority(server)
    with fake_server(server, folder, (503,), (429,), success(pem)) as busy:
        assert cfssl.authority(busy) == pem


def test_the_servers_keys_are_made_once_and_check_mode_makes_none(tmp_path):
    assert ensure_keys(tmp_path, check_mode=True)[1].result()["changed"]
    assert contents(tmp_path) == {}
    first, _ = ensure_keys(tmp_path)
    again, changes = ensure_keys(tmp_path, ca_days=5)
    assert (again, changes.result()["changed"]) == (first, False)


def test_tls_is_renewed_and_clients_old_copy_of_its_ca_still_works(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        past = x509.now() - timedelta(days=3000)
        patch.setattr(x509, "now", lambda: past)
        old, _ = ensure_keys(tmp_path)
    before = contents(tmp_path)
    assert f"{tmp_path}/tls.crt" in ensure_keys(tmp_path, check_mode=True)[1].paths
    with multirootca(tmp_path) as server:
        assert issue(replace(server, ca_cert=old))
    after = contents(tmp_path)
    assert {name for name in before if before[name] != after[name]} == {"tls-ca.crt", "tls.crt", "tls.key"}


@pytest.mark.parametrize("lost", [["etcd.key"], ["etcd.crt"], ["etcd.key", "etcd.crt"], ["tls-ca.key"]])
def test_a_lost_ca_is_not_replaced(tmp_path, lost):
    ensure_keys(tmp_path)
    for name in lost:
        (tmp_path / name).unlink()
    before = contents(tmp_path)
    with pytest.raises(Failure, match="restore"):
        ensure_keys(tmp_path)
    assert contents(tmp_path) == before
