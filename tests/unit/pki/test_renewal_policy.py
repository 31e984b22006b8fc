"""What a control plane renews for another host."""

import base64
import itertools
import ssl
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._pki import x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import Certificate
from ansible_collections.boatyard.kube.plugins.module_utils._pki.renewal import certificates, policy
from hypothesis import given, settings
from hypothesis import strategies as st

KEY, OTHER_KEY = (x509.load_key(x509.new_key("ecdsa-p256")) for _ in range(2))
CA_KEYS = {name: x509.load_key(x509.new_key("ecdsa-p256")) for name in ("ca", "etcd/ca", "front-proxy-ca")}
CAS = {name: x509.load_certificate(x509.new_authority("same name", key, 3650)) for name, key in CA_KEYS.items()}
CLUSTER = policy.Cluster(
    {name: CAS[name] for name in ("ca", "etcd/ca")},
    {"node1": {"node1", "192.0.2.1"}, "node2": {"node2", "192.0.2.2"}},
    lambda name: name == "etcd1",
    ["system:kube-proxy"],
)
KUBELET = Certificate("r", "system:node:node1", ["server"], "ca", ["system:nodes"], ["node1", "192.0.2.1"])


def signed(wanted):
    return x509.sign(wanted, x509.new_request(wanted, KEY), CAS[wanted.issuer], CA_KEYS[wanted.issuer])


def request(host, present, asked=KUBELET, key=KEY, **spec):
    pem = base64.b64encode(x509.new_request(asked, key).encode()).decode()
    return {
        "metadata": {"name": "r", "annotations": {"boatyard.kube/certificate": present}},
        "spec": {"username": f"boatyard:host:{host}", "groups": ["boatyard:hosts"], "request": pem, **spec},
    }


def with_unknown_signature(present):
    ecdsa_with_sha256, unknown = bytes.fromhex("2a8648ce3d040302"), bytes.fromhex("2a8648ce3d040309")
    return ssl.DER_cert_to_PEM_cert(ssl.PEM_cert_to_DER_cert(present).replace(ecdsa_with_sha256, unknown))


def is_allowed(found):
    try:
        return bool(policy.allowed(found, CLUSTER))
    except policy.Denied:
        return False


def test_of_all_identities_a_host_gets_only_those_of_its_own_components():
    hosts = ["node1", "node2", "etcd1", "gone"]
    names = [prefix + host for host in hosts for prefix in ("", "system:node:", "boatyard:host:")]
    names += ["system:kube-proxy", "kube-etcd-healthcheck-client", "kubernetes-admin", "kube-apiserver-etcd-client"]
    groups = [[], ["system:nodes"], ["boatyard:hosts"], ["system:masters"], ["system:nodes", "system:masters"]]
    allowed = set()
    for issuer, name, organizations in itertools.product(CAS, names, groups):
        present = signed(Certificate("r", name, ["client"], issuer, organizations))
        allowed |= {(host, issuer, name, *organizations) for host in hosts if is_allowed(request(host, present))}
    assert allowed == {
        *((host, "ca", f"boatyard:host:{host}", "boatyard:hosts") for host in hosts[:3]),
        *((host, "ca", f"system:node:{host}", "system:nodes") for host in hosts[:2]),
        *((host, "ca", "system:kube-proxy") for host in hosts[:2]),
        ("etcd1", "etcd/ca", "etcd1"),
        ("etcd1", "etcd/ca", "kube-etcd-healthcheck-client"),
    }


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        (request("node1", signed(KUBELET), key=OTHER_KEY), "has the key of the certificate"),
        (request("node1", with_unknown_signature(signed(KUBELET))), "is not one that the cluster's CA"),
        (request("node1", "no certificate"), "has the key of the certificate"),
        (request("node1", signed(KUBELET), request="AAAA"), "has the key of the certificate"),
        (request("node1", signed(KUBELET), username="system:node:node1"), "is not a host of the inventory"),
        (request("node1", signed(KUBELET), groups=["system:nodes"]), "is not a host of the inventory"),
        (request("node1", signed(replace(KUBELET, sans=["192.0.2.2"]))), "'192.0.2.2' belongs to the Node 'node2'"),
        (request("node1", signed(Certificate("r", "system:kube-proxy", ["server"]))), "is not an identity of"),
    ],
)
def test_a_denial_says_why(found, reason):
    with pytest.raises(policy.Denied, match=reason):
        policy.allowed(found, CLUSTER)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    sans=st.lists(st.sampled_from(["node1", "Node1.Example.org", "192.0.2.1", "fd00:0::1"]), unique=True),
    usages=st.lists(st.sampled_from(["server", "client"]), min_size=1, unique=True),
    minutes=st.integers(4, 2_000_000),
)
def test_the_successor_is_what_a_playbook_would_issue_whatever_the_request_claims(sans, usages, minutes):
    planned = replace(KUBELET, sans=sans, usages=usages, days=minutes / 1440)
    greedy = Certificate("r", "admin", ["client"], organizations=["system:masters"], sans=["kubernetes"])
    wanted, pem = policy.allowed(request("node1", signed(planned), greedy), CLUSTER)
    assert x509.reason_to_reissue(planned, x509.sign(wanted, pem, CAS["ca"], CA_KEYS["ca"]), KEY, CAS["ca"]) == ""


def test_hosts_fall_due_at_different_times_and_all_before_a_playbook_would_renew():
    shares = {certificates.share_left(f"node{number}") for number in range(100)}
    assert len(shares) > 50
    assert 0.5 <= min(shares) < max(shares) < 0.6


def test_a_certificate_that_ends_with_its_ca_is_never_due():
    assert not certificates.is_due(x509.load_certificate(signed(replace(KUBELET, days=9999))), CAS["ca"], 2)
    assert certificates.is_due(x509.load_certificate(signed(KUBELET)), CAS["ca"], 2)
