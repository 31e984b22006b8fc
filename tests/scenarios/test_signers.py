"""Clusters on CAs that are not their own: first a cfssl server's, then kubeadm's beside an intermediate from Vault."""

import json
import secrets
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests import lab
from tests.leaks import assert_hidden, line_of
from tests.unit.cluster.samples import FLANNEL

from .cluster import eventually, get, journals, kubectl, put, ready_nodes, refusal, sudo
from .host_files import exists, files
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended

HERE = Path(__file__).parent
PKI, CFSSL = "/etc/kubernetes/pki", "/etc/boatyard-cfssl"
LABELS = {"ca": "kubernetes", "etcd/ca": "etcd", "front-proxy-ca": "front_proxy"}
LOUD = ("-vvv", "--diff")
TOKEN = secrets.token_hex(32)


def run_cfssl(*arguments, **variables):
    return play(HERE / "cfssl.yml", *arguments, **{"cfssl_token": TOKEN, **variables})


def assert_works(*nodes):
    assert ready_nodes() == list(nodes)
    command = ("--image=busybox:1.37", "--", "sh", "-c", "echo started; exec sleep 1000")
    eventually(lambda: kubectl("run", "probe", *command))
    assert eventually(lambda: kubectl("logs", "probe")) == "started\n"


def assert_no_secret(output, hosts, *known):
    for text in (output, *(journals([host]) for host in hosts)):
        assert len(text) > 1000
        assert_hidden(text, *known)


# Unlike kubectl, it makes exactly one call, and presents its certificate whichever CAs the server asks for.
CALL = f"""
import http.client, ssl, sys
stem, method, path, body = sys.argv[1:]
context = ssl.create_default_context(cafile="{PKI}/ca-chain.crt")
context.load_cert_chain(stem + ".crt", stem + ".key")
connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=context)
connection.request(method, "/api/v1/" + path, body, {{"Content-Type": "application/merge-patch+json"}})
print(connection.getresponse().status)
"""


def status(stem, method, path, body=""):
    return int(sudo("cp1", "python3", "-c", CALL, stem, method, path, body))


@pytest.fixture(scope="class")
def _empty_hosts():
    lab.fresh("cp1", "node1")


@pytest.mark.usefixtures("_empty_hosts")
class TestCfssl:
    @pytest.fixture
    def signer(self):
        return {
            "pki_cfssl_url": f"https://{lab.host('node1').address}:8888",
            "pki_cfssl_token": TOKEN,
            "pki_cfssl_ca_cert": sudo("node1", "cat", f"{CFSSL}/tls-ca.crt"),
        }

    def test_neither_check_mode_nor_a_weak_token_changes_the_host(self):
        before = files(["node1"])
        assert run_cfssl("--check").changed
        refused = run_cfssl(*LOUD, check=False, cfssl_token="c0ffeec0ffee")
        assert "cfssl_token: it could be guessed" in refused.output
        assert_hidden(refused.output, "c0ffeec0ffee")
        assert files(["node1"]) == before

    def test_the_server_runs_unprivileged_and_a_rerun_changes_nothing(self):
        assert_no_secret(run_cfssl(*LOUD).output, [], TOKEN)
        assert sudo("node1", "systemctl", "show", "--value", "-p", "User", "cfssl") == "cfssl\n"
        assert_hidden(sudo("node1", "systemctl", "cat", "cfssl"), TOKEN)
        assert exists("node1", f"{CFSSL}/policy.json")
        assert "Permission denied" in refusal("node1", "cat", f"{CFSSL}/policy.json")
        assert run_cfssl().changed == {}

    def test_a_cluster_comes_up_without_any_ca_key(self, signer):
        fact = {"pki_cfssl_ca_cert": "{{ hostvars.node1.ansible_facts.cfssl_ca_cert | default('') }}"}
        run = play(HERE / "cfssl_cluster.yml", *LOUD, cfssl_token=TOKEN, **signer | fact)
        assert_works("cp1", "node1")
        for name, label in LABELS.items():
            assert sudo("cp1", "cat", f"{PKI}/{name}.crt") == sudo("node1", "cat", f"{CFSSL}/{label}.crt")
        assert sudo("cp1", "find", PKI, "-name", "*ca.key") == ""
        assert_no_secret(run.output, ["cp1", "node1"], TOKEN)

    def test_a_rerun_changes_nothing(self, signer):
        assert bootstrap(**signer).changed == {}


def openssl(folder, *argv):
    subprocess.run(["openssl", *argv], cwd=folder, check=True, capture_output=True)


def make_certificate(folder, name, subject, issuer=None, authority=True):
    usage = "keyUsage=critical,keyCertSign,digitalSignature" if authority else "extendedKeyUsage=clientAuth"
    openssl(
        folder,
        *("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "900"),
        *("-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.crt", "-addext", usage),
        *("-addext", f"basicConstraints=critical,CA:{str(authority).upper()}"),
        *(("-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key") if issuer else ()),
    )
    return (folder / f"{name}.crt").read_text(), (folder / f"{name}.key").read_text()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("signers")


@pytest.fixture(scope="module")
def supplied(folder):
    """The arguments of a run whose cluster CA is an intermediate from Vault, and whose other CAs are kubeadm's."""
    lab.fresh("cp1")
    lab.run(
        *(lab.tool("kubeadm"), "init", "phase", "certs", "all", f"--cert-dir={folder}/kubeadm"),
        *(f"--kubernetes-version={lab.KUBE_VERSION}", f"--apiserver-advertise-address={lab.host('cp1').address}"),
    )
    root, _ = make_certificate(folder, "root", "/CN=root")
    certificate, key = make_certificate(folder, "intermediate", "/CN=intermediate", "root")
    (folder / "vault.yml").write_text(json.dumps({"pki_authorities": {"ca": {"cert": certificate + root, "key": key}}}))
    (folder / "password").write_text(secrets.token_hex())
    password = f"--vault-password-file={folder}/password"
    lab.run("ansible-vault", "encrypt", password, folder / "vault.yml")
    plain = json.dumps({"pki_import_dir": f"{folder}/kubeadm", "kube_worker": True})
    return password, "-e", f"@{folder}/vault.yml", "-e", plain


class TestSupplied:
    def test_a_cluster_comes_up_on_them(self, supplied, folder):
        run = bootstrap(*LOUD, *supplied)
        assert_works("cp1")
        for name in ("etcd/ca.crt", "front-proxy-ca.crt", "sa.key"):
            assert sudo("cp1", "cat", f"{PKI}/{name}") == (folder / "kubeadm" / name).read_text()
        intermediate, root = ((folder / f"{name}.crt").read_text() for name in ("intermediate", "root"))
        assert sudo("cp1", "cat", f"{PKI}/ca.crt") == intermediate
        assert sudo("cp1", "cat", f"{PKI}/ca-chain.crt") == intermediate + root
        sudo("cp1", "openssl", "verify", "-x509_strict", "-CAfile", f"{PKI}/ca-chain.crt", f"{PKI}/apiserver.crt")
        keys = [line_of(path.read_text()) for path in folder.rglob("*.key")]
        assert_no_secret(run.output, ["cp1"], *keys)

    def test_a_rerun_changes_nothing(self, supplied):
        assert bootstrap(*supplied).changed == {}

    @pytest.mark.parametrize(("issuer", "answer"), [("intermediate", 200), ("root", 401)])
    def test_the_api_trusts_the_intermediate_and_not_its_root(self, supplied, folder, issuer, answer):
        pair = make_certificate(folder, "visitor", "/O=system:masters/CN=visitor", issuer, authority=False)
        for extension, pem in zip(("crt", "key"), pair, strict=True):
            put("cp1", f"/root/visitor.{extension}", pem)
        assert status("/root/visitor", "GET", "nodes") == answer

    def test_flannels_identity_can_do_its_work_and_no_more(self, supplied):
        play(HERE / "flannel_identity.yml", *supplied, kube_allow_changes=["kube_network"], **FLANNEL)
        call = partial(status, f"{PKI}/flannel-client")
        patch = json.dumps({"metadata": {"annotations": {"example.org/a": "b"}}})
        eventually(lambda: call("GET", "nodes") == 200)
        assert [call("GET", "nodes/cp1"), call("GET", "nodes?watch=1"), call("PATCH", "nodes/cp1/status", patch)] == [
            200
        ] * 3
        assert get("node", "cp1")["metadata"]["annotations"]["example.org/a"] == "b"
        assert [call("PATCH", "nodes/cp1", patch), call("GET", "secrets"), call("GET", "pods")] == [403] * 3
