"""A backup saves only keys that fit. tests/integration/backup tries them on what a real API server has written."""

import base64
import re

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import key_check
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.ciphertexts import Ciphertext
from ansible_collections.boatyard.kube.plugins.module_utils._pki import authority
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import ROTATION, SHARED_FILES
from ansible_collections.boatyard.kube.plugins.module_utils._pki.rotation import rotation_record
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import read_shared
from ansible_collections.boatyard.kube.plugins.module_utils._pki.sources import Sources
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from cryptography.x509 import load_pem_x509_certificate
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.leaks import assert_hidden

KEYS = [name for name in SHARED_FILES if name.endswith(".key")]


def made(folder):
    authority.ensure_shared(str(folder), Sources(), {}, Changes(check_mode=False), pytest.fail)
    return read_shared(str(folder))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return made(tmp_path_factory.mktemp("pki"))


@pytest.fixture(scope="module")
def another(tmp_path_factory):
    return made(tmp_path_factory.mktemp("another"))


def copy_of(secrets):
    return key_check.ControlPlaneKeys(secrets, {}, "encryption.json", secrets.get("encryption.json"))


def without(secrets, name):
    return {other: content for other, content in secrets.items() if other != name}


@pytest.mark.parametrize("name", SHARED_FILES)
def test_a_missing_or_cut_file_is_named(shared, name):
    assert list(key_check.faults(copy_of(shared), [])) == []
    for damaged in (without(shared, name), {**shared, name: shared[name][:120]}):
        (fault,) = key_check.faults(copy_of(damaged), [])
        assert name in fault


@pytest.mark.parametrize("name", KEYS)
def test_another_clusters_key_is_named(shared, another, name):
    (fault,) = key_check.faults(copy_of({**shared, name: another[name]}), [])
    assert name in fault


def flipped(text, position, bit):
    first, *body, last = text.splitlines()
    der = bytearray(base64.b64decode("".join(body)))
    der[position] ^= 1 << bit
    return "\n".join([first, *re.findall(".{1,64}", base64.b64encode(der).decode()), last, ""])


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 120), st.integers(0, 7))
def test_a_flipped_bit_in_a_key_is_found_unless_the_key_is_still_the_same(shared, position, bit):
    text = flipped(shared["ca.key"], position, bit)
    if not list(key_check.faults(copy_of({**shared, "ca.key": text}), [])):
        before, after = (load_pem_private_key(pem.encode(), None).private_numbers() for pem in (shared["ca.key"], text))
        assert before.private_value == after.private_value


@settings(max_examples=20, deadline=None)
@given(st.integers(4, 260), st.integers(0, 7))
def test_a_flipped_bit_in_a_certificate_is_found_unless_it_then_looks_like_an_intermediate(shared, position, bit):
    text = flipped(shared["ca.crt"], position, bit)
    if not list(key_check.faults(copy_of({**shared, "ca.crt": text}), [])):
        certificate = load_pem_x509_certificate(text.encode())
        assert certificate.issuer != certificate.subject


def test_a_key_that_a_cfssl_server_has_is_not_needed(shared):
    assert list(key_check.faults(copy_of(without(shared, "ca.key")), [], remote=["ca"])) == []


def test_a_rotation_that_was_cut_between_two_files_passes(shared, another):
    parts = ("ca.key", "ca.crt")
    record = (
        rotation_record.Rotation()
        .begin(*({name: held[name] for name in parts} for held in (shared, another)))
        .advance()
    )
    assert list(key_check.faults(copy_of({**shared, "ca.key": another["ca.key"], ROTATION: record.text}), [])) == []


def test_a_good_copy_is_taken_with_a_warning_even_from_a_minority(shared, another):
    bad, warnings = copy_of({**shared, "sa.key": another["sa.key"]}), []
    assert key_check.choose({"a": bad, "b": bad, "c": copy_of(shared)}, [], [], warnings.append) == "c"
    (warning,) = warnings
    assert warning.startswith("on a, b, sa.key does not fit")
    assert_hidden(warning, shared["sa.key"].splitlines()[1])


def test_among_good_copies_that_of_most_hosts_is_taken(shared, another):
    odd, warnings = copy_of({**shared, "encryption.json": another["encryption.json"]}), []
    assert key_check.choose({"a": odd, "b": copy_of(shared), "c": copy_of(shared)}, [], [], warnings.append) == "b"
    assert warnings == ["encryption.json on a differs from that on b, which the backup has"]


def test_without_a_good_copy_there_is_no_backup(shared):
    secret = Ciphertext("/registry/secrets/shop/till", "secretbox", "key1", "00" * 48)
    with pytest.raises(Failure, match=r"on a, encryption\.json does not decrypt /registry/secrets/shop/till"):
        key_check.choose({"a": copy_of(shared)}, [secret], [], pytest.fail)
