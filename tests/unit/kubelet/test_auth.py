"""Where the client CA comes from, and what is refused as one."""

import base64
import hashlib
import json
import os
import ssl
from datetime import timedelta

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._k8s import kubeconfig, rbac
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.auth import ca_bundle, client_ca, rights
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.auth.request import ConfigMap, read_request
from ansible_collections.boatyard.kube.plugins.module_utils._pki import x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import Certificate

KEY_PEM = x509.new_key("ecdsa-p256")
KEY = x509.load_key(KEY_PEM)
ONE, TWO, PROXY = (x509.new_authority(name, KEY, 2) for name in ("one", "two", "front-proxy-ca"))
_WANTED = Certificate("leaf", "leaf", ["client"])
LEAF = x509.sign(_WANTED, x509.new_request(_WANTED, KEY), x509.load_certificate(ONE), KEY)


def digest(pem):
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest()


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def resolve(**options):
    problems = Problems()
    request = read_request(options, problems)
    problems.raise_if_any()
    return client_ca.resolve(request)


def config(path, cluster):
    path.write_text(json.dumps({"clusters": [{"name": "c", "cluster": cluster}]}))
    return str(path)


@pytest.fixture(autouse=True)
def _bare_environment(monkeypatch):
    for name in ("KUBECONFIG", "K8S_AUTH_KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)


def test_a_file_goes_before_data_and_both_before_the_kubeconfigs(tmp_path):
    (tmp_path / "one.crt").write_text(ONE)
    given = config(tmp_path / "config", {"certificate-authority": "one.crt"})
    cases = [
        ({"client_ca_file": str(tmp_path / "one.crt"), "client_ca_data": TWO}, "file", ONE),
        ({"kubeconfig": given, "client_ca_data": TWO}, "data", TWO),
        ({"client_ca_data": encoded(TWO)}, "data", TWO),
        ({"kubeconfig": given}, "file", ONE),
        ({"kubeconfig": config(tmp_path / "embedded", {"certificate-authority-data": encoded(TWO)})}, "data", TWO),
    ]
    for options, source, pem in cases:
        found = resolve(**options).result()
        assert (found["source"], found["fingerprints"]) == (source, [digest(pem)])


def test_the_environment_goes_before_the_service_account(tmp_path, monkeypatch):
    (tmp_path / "ca.crt").write_text(ONE)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    assert resolve().pem == ONE
    listed = config(tmp_path / "config", {"certificate-authority-data": encoded(TWO)})
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/absent:{listed}")
    assert resolve().pem == TWO
    monkeypatch.setenv("K8S_AUTH_KUBECONFIG", f"{tmp_path}/absent")
    with pytest.raises(Failure, match=r"absent.*No such file"):
        resolve()


CLUSTERS = f"clusters:\n- name: c\n  cluster:\n    certificate-authority-data: {encoded(ONE)}\n"
CONTEXTS = "contexts:\n- name: x\n  context: {cluster: c}\ncurrent-context: x\n"
OTHERS = f"clusters:\n- name: d\n  cluster:\n    certificate-authority-data: {encoded(TWO)}\n"


def test_a_list_of_kubeconfigs_is_merged_in_the_option_as_in_the_environment(tmp_path, monkeypatch):
    for name, text in {"others": OTHERS, "clusters": CLUSTERS, "contexts": CONTEXTS}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    listed = "others:absent:~/clusters:contexts:"
    assert resolve(kubeconfig=listed).pem == ONE
    with pytest.raises(Failure, match="is a source"):
        resolve(kubeconfig=listed, dest="contexts")
    monkeypatch.setenv("KUBECONFIG", listed)
    assert resolve(kubeconfig="").pem == ONE


def test_the_documents_of_a_kubeconfig_are_merged_too(tmp_path):
    text = "".join(f"\ufeff---\n{part}" for part in (OTHERS, CLUSTERS, CONTEXTS, "# the end\n"))
    (tmp_path / "config").write_bytes(text.replace("\n", "\r\n").encode())
    assert resolve(kubeconfig=f"{tmp_path}/config").pem == ONE
    (tmp_path / "config").write_text(f"{CLUSTERS}---\nusers: [\n")
    with pytest.raises(Failure, match="at line 7"):
        resolve(kubeconfig=f"{tmp_path}/config")


def test_pem_in_a_kubeconfig_comes_out_clean(tmp_path):
    untidy = "\ufeff" + ONE.replace("\n", "\r\n")
    (tmp_path / "one.crt").write_bytes(untidy.encode("utf-16-le"))
    for cluster in ({"certificate-authority": "one.crt"}, {"certificate-authority-data": encoded(untidy)}):
        context = kubeconfig.find(config(tmp_path / "config", cluster))
        assert context.content(context.cluster, "certificate-authority") == ONE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no client CA found"),
        ({"client_ca_file": "/nonexistent", "client_ca_data": ONE}, "cannot read /nonexistent"),
        ({"kubeconfig": "/nonexistent", "client_ca_data": ONE}, "cannot read /nonexistent"),
        ({"kubeconfig": "{'users': []}"}, "not its content"),
        ({"client_ca_configmap": {"namespace": "a", "name": "b", "key": "c"}, "client_ca_data": ONE}, "ConfigMap a/b"),
        ({"client_ca_configmap": {"namespace": "a", "name": "b", "key": "requestheader-client-ca-file"}}, "front-pro"),
        ({"client_ca_data": "not a certificate!"}, "no PEM certificate"),
        ({"client_ca_data": ONE + TWO[:200]}, "cut short"),
        ({"client_ca_data": ONE + TWO[:100] + TWO[165:]}, r"damaged certificate \(number 2\)"),
        ({"client_ca_data": ONE + KEY_PEM}, "private key"),
        ({"client_ca_data": LEAF}, "not a CA's"),
        ({"client_ca_data": ONE + PROXY}, "front-proxy CA"),
        ({"client_ca_data": ONE, "exclude_fingerprints": [digest(ONE)]}, "no CA left"),
        ({"client_ca_data": ONE, "exclude_fingerprints": ["abc"]}, "not a SHA-256"),
        ({"client_ca_data": ONE, "dest": "/etc/kubernetes/pki/ca.crt"}, "file of its own"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(Failure, match=message):
        resolve(**options)


def test_the_front_proxy_ca_is_known_by_fingerprint_too():
    with pytest.raises(Failure, match="front-proxy CA"):
        ca_bundle.trusted(ONE + TWO, [], [digest(TWO)])


def test_an_expired_ca_is_refused_only_when_it_is_the_last(monkeypatch):
    past = x509.now() - timedelta(days=9)
    monkeypatch.setattr(x509, "now", lambda: past)
    expired = x509.new_authority("expired", KEY, 1)
    assert len(ca_bundle.trusted(expired + ONE, [], [])) == 2
    with pytest.raises(Failure, match="only expired"):
        ca_bundle.trusted(expired, [], [])


def test_a_bundle_is_cleaned_and_exclusions_take_openssls_spelling():
    untidy = f"\ufeff# ours\n{ONE}{PROXY}{ONE}{TWO}".replace("\n", "\r\n  ")
    spelled = "sha256 Fingerprint=" + bytes.fromhex(digest(PROXY)).hex(":").upper()
    assert resolve(client_ca_data=untidy, exclude_fingerprints=[spelled]).pem == ONE + TWO


def test_dropping_the_clusters_ca_warns(tmp_path):
    given = config(tmp_path / "config", {"certificate-authority-data": encoded(ONE)})
    assert resolve(kubeconfig=given, client_ca_data=TWO + ONE).warnings == []
    assert "logs and exec" in resolve(kubeconfig=given, client_ca_data=TWO).warnings[0]


def test_check_mode_predicts_the_write_and_a_rerun_changes_nothing(tmp_path):
    dest, seen = str(tmp_path / "new/ca.crt"), []
    for check_mode in (True, False, True, False):
        changes = Changes(check_mode)
        client_ca.write(resolve(client_ca_data=ONE), dest, changes)
        seen.append((changes.result()["changed"], os.path.exists(dest)))
    assert seen == [(True, False), (True, True), (False, True), (False, True)]


def test_rights_are_no_wider_than_their_purpose():
    metrics, _ = rights.for_metrics([rbac.subject("User", "https://issuer/#me")])
    assert metrics["rules"] == [{"apiGroups": [""], "resources": ["nodes/metrics", "nodes/stats"], "verbs": ["get"]}]
    reader, _ = rights.for_configmap(ConfigMap("a", "b", "c"), [rights.NODES])
    assert [(rule["resourceNames"], rule["verbs"]) for rule in reader["rules"]] == [(["b"], ["get"])]
