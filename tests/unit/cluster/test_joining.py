import base64
import hashlib
import json
import random
import ssl
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._agents import csr_approver
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._components import joining
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._joining import cluster_info
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.serving_requests import signing_request

OWN = ["worker", "192.0.2.50"]


def node(name, *addresses):
    return {"metadata": {"name": name}, "status": {"addresses": [{"address": address} for address in addresses]}}


def request(sans=OWN, name="worker", pem=None, **spec):
    user = f"system:node:{name}"
    usual = {
        "signerName": csr_approver.SIGNER,
        "username": user,
        "groups": ["system:nodes", "system:authenticated"],
        "usages": ["digital signature", "server auth"],
        "request": base64.b64encode(pem or signing_request(user, sans)).decode(),
    }
    return {"metadata": {"name": f"csr-{name}"}, "spec": usual | spec}


@pytest.fixture
def context(inventory):
    inventory.variables |= {
        "joining_enabled": True,
        "kube_control_plane_hosts": ["cp", "cp2"],
        "kube_etcd_hosts": ["store"],
        "kube_api_endpoint": "api.example.org",
        "apiserver_extra_sans": ["*.lb.example.org", "192.0.2.200"],
    }
    contexts = {name: inventory.add(name) for name in ("cp", "cp2", "store")}
    return contexts["cp"]


@pytest.fixture
def policy(context):
    return joining.policy(context)


@pytest.fixture
def lax(policy):
    return replace(policy, allowed_names=["*", "*.*", "*.*.*", "*.*.*.*"], allowed_cidrs=["0.0.0.0/0", "::/0"])


@pytest.mark.parametrize(
    "spec", [{}, {"usages": ["key encipherment", "digital signature", "server auth"]}, {"expirationSeconds": 3600}]
)
def test_a_nodes_own_name_and_address_are_approved(policy, spec):
    assert csr_approver.reason_to_refuse(request(**spec), [node("worker", *OWN), node("bare")], policy) == ""


@pytest.mark.filterwarnings("ignore:Attribute's length")
def test_a_long_name_and_ipv6(lax):
    name = "n" * 60 + ".example.org"
    nodes = [node(name, "2001:DB8:0::1")]
    assert csr_approver.reason_to_refuse(request([name.upper(), "2001:db8::1"], name), nodes, lax) == ""


def tampered():
    der = x509.load_pem_x509_csr(signing_request("system:node:worker", ["w0rker"])).public_bytes(Encoding.DER)
    return x509.load_der_x509_csr(der.replace(b"w0rker", b"worker")).public_bytes(Encoding.PEM)


def built(**options):
    return {"pem": signing_request("system:node:worker", OWN, **options)}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"signerName": "kubernetes.io/kube-apiserver-client"}, "signer"),
        ({"username": "system:bootstrap:abcdef"}, "not a node"),
        ({"groups": ["system:authenticated"]}, "not a node"),
        ({"username": "system:node:other"}, "subject"),
        ({"usages": ["digital signature", "server auth", "client auth"]}, "usages"),
        ({"usages": ["digital signature"]}, "usages"),
        ({"expirationSeconds": 400 * 86400}, "366 days"),
        ({"pem": b"nonsense"}, "cannot be read"),
        ({"pem": tampered()}, "signature"),
        ({"pem": built()["pem"] * 2}, "more than one way"),
        (built(attributes=["1.3.6.1.4.1.311.2.1.14"]), "read"),
        (built(organizations=["system:nodes", "system:masters"]), "subject"),
        (built(extensions=[x509.BasicConstraints(True, None)]), "no other extension"),
        ({"sans": []}, "must have alternative names"),
        ({"sans": [*OWN, x509.RFC822Name("a@example.org")]}, "no DNS name or address"),
        ({"sans": [*OWN, x509.UniformResourceIdentifier("spiffe://a/b")]}, "no DNS name or address"),
        ({"sans": ["worker.example.org"]}, "joining_allowed_names"),
        ({"sans": ["198.51.100.7"]}, "joining_allowed_cidrs"),
        ({"sans": ["192.0.2.51"]}, "not among its Node's addresses"),
        ({"sans": ["192.0.2.60"]}, "belongs to the Node 'other'"),
        ({"sans": ["ghost"], "name": "ghost"}, "no Node 'ghost'"),
    ],
)
def test_what_is_left_pending(policy, changes, reason):
    claimed = [*OWN, "worker.example.org", "198.51.100.7", "192.0.2.60"]
    nodes = [node("worker", *claimed), node("other", "::ffff:192.0.2.60")]
    assert reason in csr_approver.reason_to_refuse(request(**changes), nodes, policy)


TAKEN = (
    *("cp", "CP2", "store", "192.0.2.1", "192.0.2.2", "192.0.2.3", "api.example.org", "a.lb.example.org"),
    *("192.0.2.200", "kubernetes", "kubernetes.default", "hook.system.svc", "a.svc.cluster.local", "localhost"),
    *("10.96.0.1", "10.96.3.4", "10.244.1.1", "127.0.0.2", "::1", "0.0.0.0", "fe80::1", "::ffff:192.0.2.1"),
    *("*.example.org", "kubernetes.", "a\nb"),
)


@pytest.mark.parametrize("name", [*TAKEN, x509.DNSName("192.0.2.1")])
def test_no_setting_and_no_claim_lets_a_node_pass_for_the_cluster(lax, name):
    reason = csr_approver.reason_to_refuse(request([name]), [node("worker", getattr(name, "value", name))], lax)
    assert reason.endswith(("is reserved for the cluster", "is not a host name"))
    assert "\n" not in reason


@pytest.mark.parametrize(("name", "approved"), [("ip-1.pool", True), ("ip-1.a.pool", False), ("ip-1.pools", False)])
def test_a_star_stays_within_a_label(policy, name, approved):
    patterned = replace(policy, allowed_names=["ip-*.pool"])
    assert (csr_approver.reason_to_refuse(request([name], name), [node(name)], patterned) == "") == approved


@pytest.mark.parametrize("seed", range(20))
def test_exactly_what_a_node_alone_claims_is_approved(lax, seed):
    rng = random.Random(seed)
    free = [*(f"n{n}" for n in range(8)), *(f"192.0.2.{n}" for n in range(50, 58)), "2001:db8::1", "a.example.org"]
    claims = {f"n{n}": {f"n{n}", *rng.sample(free, 3), rng.choice(TAKEN)} for n in range(4)}
    nodes = [node(name, *(item.upper() for item in sorted(items))) for name, items in claims.items()]
    for name, own in claims.items():
        alone = own.intersection(free).difference(*(items for other, items in claims.items() if other != name))
        for _ in range(10):
            sans = rng.sample([*sorted(own), rng.choice(free)], rng.randint(1, 2))
            rng.shuffle(nodes)
            assert (csr_approver.reason_to_refuse(request(sans, name), nodes, lax) == "") == (set(sans) <= alone)


def test_a_damaged_request_is_never_approved_and_never_raises(policy):
    rng, der = random.Random(1), x509.load_pem_x509_csr(built()["pem"]).public_bytes(Encoding.DER)
    for _ in range(300):
        damaged = bytearray(der)
        damaged[rng.randrange(4, len(der) - 90)] ^= 1 << rng.randrange(8)
        pem = ssl.DER_cert_to_PEM_cert(bytes(damaged)).replace("CERTIFICATE", "CERTIFICATE REQUEST").encode()
        assert csr_approver.reason_to_refuse(request(pem=pem), [node("worker", *OWN)], policy)


def test_a_round_leaves_decided_requests_and_logs_the_rest_once(policy, tmp_path, capsys):
    denied = request() | {"status": {"conditions": [{"type": "Denied"}]}}
    good, tried = request(), []

    class Outrun:
        def items(self, path, query=None):
            return [node("worker", *OWN)] if path.endswith("nodes") else [denied, request(name="ghost"), good]

        def approve(self, found):
            tried.append(found)
            return False

    for _ in range(2):
        csr_approver.log_once(csr_approver.review(Outrun(), policy), tmp_path / "logged")
    assert tried == [good, good]
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()] == [["left", "'csr-ghost'"]]


def test_an_unreachable_control_plane_stops_nothing(inventory, context):
    del inventory.host_states["cp2"]
    assert "cp2" in joining.policy(context).reserved_names
    assert json.loads(plan.STEPS["joining"](context)["spec"])["server"] == "https://api.example.org:6443"


@pytest.mark.parametrize(
    "variables", [{"joining_allowed_names": "^a$"}, {"joining_token_groups": "system:masters"}], ids=str
)
def test_bad_variables_are_named(inventory, variables):
    inventory.add("cp", variables)
    assert [problem.partition(":")[0] for problem in inventory.host_states["cp"].problems] == list(variables)


def authority(key):
    name, start = x509.Name.from_rfc4514_string("CN=kubernetes"), datetime(2020, 1, 1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, start + timedelta(days=1))
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()


KEYS = [ec.generate_private_key(ec.SECP256R1()), rsa.generate_private_key(65537, 2048)]
OLD, NEW = map(authority, KEYS)


def test_every_ca_of_a_bundle_has_a_pin():
    keys = [key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo) for key in KEYS]
    assert cluster_info.pins(f"{OLD}# next\n{NEW}") == [f"sha256:{hashlib.sha256(key).hexdigest()}" for key in keys]


def ours(bundle):
    return cluster_info.config_map("https://api:6443", bundle)["data"]["kubeconfig"]


def kubeadms(bundle):
    data = base64.b64encode(bundle.encode()).decode()
    return f"clusters:\n- cluster:\n    certificate-authority-data: {data}\n    server: https://api:6443\n"


@pytest.mark.parametrize("text", [ours, kubeadms])
def test_updated_authorities_are_what_its_maker_would_write(text):
    data = {"kubeconfig": text(OLD)}

    class Holder:
        def get(self, path):
            return {"metadata": {}, "data": dict(data)}

        def patch(self, path, kind, body, query):
            data.update(body["data"])

    runs = [Changes(check_mode) for check_mode in (True, False, False)]
    for changes in runs:
        cluster_info.update_authorities(Holder(), OLD + NEW, changes)
    assert [changes.result()["changed"] for changes in runs] == [True, True, False]
    assert data == {"kubeconfig": text(OLD + NEW)}


def test_joining_is_refused_without_the_cluster_cas_key(inventory):
    remote = {"pki_cfssl_url": "https://signer.example.org", "pki_cfssl_token": "ab" * 16, "joining_enabled": True}
    inventory.add("cp", remote)
    assert [problem.partition(":")[0] for problem in inventory.host_states["cp"].problems] == ["joining_enabled"]
    inventory.add("cp", remote | {"pki_cfssl_labels": {"etcd/ca": "etcd"}})
    assert inventory.host_states["cp"].problems == []
