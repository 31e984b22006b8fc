import subprocess

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._pki import authority, host_certificates, signing
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import Certificate
from ansible_collections.boatyard.kube.plugins.module_utils._pki.sources import Sources, read_supplied

from tests.leaks import assert_hidden

CA = ("basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Returns keys and certificates that openssl made, by file name."""
    folder = tmp_path_factory.mktemp("openssl")

    def make(name, extensions, *more):
        added = [word for extension in extensions for word in ("-addext", extension)]
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", f"{name}.key")
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.crt", *added, *more]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("root", CA, "-nodes")
    make("middle", CA, "-nodes", "-CA", "root.crt", "-CAkey", "root.key")
    make("leaf", ["basicConstraints=critical,CA:FALSE"], "-nodes")
    make("lax", ["basicConstraints=CA:TRUE"], "-nodes")
    make("locked", CA, "-passout", "pass:secret")
    return {path.name: path.read_text() for path in folder.iterdir()}


def supplied(cert, key, warn=pytest.fail):
    return Sources(supplied=read_supplied({"ca": cert}, {"ca": key}, warn))


def test_an_intermediate_signs_and_its_root_is_not_trusted(made, tmp_path):
    sources = supplied(made["root.crt"] + made["middle.crt"], made["middle.key"])
    bundles = authority.ensure_shared(str(tmp_path), sources, {}, Changes(False), pytest.fail)
    wanted = [Certificate("web", "web", ["server"], sans=["web"])]
    requests, _ = host_certificates.request(str(tmp_path), wanted, bundles, Changes(False))
    host_certificates.install(
        str(tmp_path), wanted, signing.sign_all(str(tmp_path), wanted, requests, {}), Changes(False)
    )
    assert bundles["ca"] == made["middle.crt"]
    assert (tmp_path / "ca-chain.crt").read_text() == made["middle.crt"] + made["root.crt"]
    subprocess.run(
        ["openssl", "verify", "-x509_strict", "-CAfile", "ca-chain.crt", "web.crt"], cwd=tmp_path, check=True
    )


@pytest.mark.parametrize(
    "vary",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "".join(f"    {line}\n\n" for line in text.splitlines()),
        str.rstrip,
        lambda text: text.replace("\n", " "),
    ],
)
def test_pem_as_editors_leave_it_gives_the_clean_result(made, vary):
    assert supplied(vary(made["root.crt"]), vary(made["root.key"])) == supplied(made["root.crt"], made["root.key"])


@pytest.mark.parametrize(
    ("cert", "key", "message"),
    [
        ("leaf.crt", "leaf.key", "not a CA's"),
        ("root.crt", "middle.key", "none of its certificates is for its key"),
        ("locked.crt", "locked.key", "has a passphrase"),
        ("root.key", "root.crt", "no ECDSA or RSA key"),
    ],
)
def test_what_cannot_sign_is_refused_without_being_shown(made, cert, key, message):
    with pytest.raises(InvalidInput, match=message) as refusal:
        supplied(made[cert], made[key])
    assert "BEGIN" not in str(refusal.value)
    assert_hidden(str(refusal.value))


def test_one_ca_may_not_serve_twice(made):
    with pytest.raises(InvalidInput, match="ca and etcd/ca are the same CA"):
        read_supplied(*(dict.fromkeys(["ca", "etcd/ca"], made[name]) for name in ("root.crt", "root.key")), pytest.fail)


def test_a_ca_that_strict_clients_refuse_gives_warnings(made):
    warnings = []
    supplied(made["lax.crt"], made["lax.key"], warnings.append)
    assert [("not critical" in text, "no key usage" in text) for text in warnings] == [(True, False), (False, True)]


def test_an_existing_ca_wins_over_a_supplied_one(made, tmp_path):
    own, warnings = authority.ensure_shared(str(tmp_path), Sources(), {}, Changes(False), pytest.fail), []
    sources, changes = supplied(made["root.crt"], made["root.key"]), Changes(False)
    assert authority.ensure_shared(str(tmp_path), sources, {}, changes, warnings.append) == own
    assert (changes.paths, "rotate_ca" in warnings[0]) == ([], True)
