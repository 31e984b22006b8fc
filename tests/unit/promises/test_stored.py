"""What each release stored opens whole. tests/scenarios/record_samples.py had the release itself write the samples.

The readers pass over a key that they do not know. So each sample is read and written again, and must lose nothing.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._addons import addon_record
from ansible_collections.boatyard.kube.plugins.module_utils._base import codec, paths
from ansible_collections.boatyard.kube.plugins.module_utils._host import artifacts, state
from ansible_collections.boatyard.kube.plugins.module_utils._host.component import Component
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._joining import published_agents
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.auth import refresh
from ansible_collections.boatyard.kube.plugins.module_utils._kubelet.providers import install_record
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import (
    cipher,
    envelope,
    key_check,
    snapshot,
)
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import catalog, progress
from ansible_collections.boatyard.kube.plugins.module_utils._pki import shared_files, x509
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import SHARED_FILES
from ansible_collections.boatyard.kube.plugins.module_utils._pki.rotation import rotation_record
from ansible_collections.boatyard.kube.plugins.module_utils._store import record
from ansible_collections.boatyard.kube.plugins.module_utils._store.folder import Folder
from ansible_collections.boatyard.kube.plugins.module_utils._store.store import Store
from ansible_collections.boatyard.kube.plugins.module_utils._store.verification import damaged_blobs

RELEASES = Path(__file__).with_name("releases")
STATE, PKI = "var/lib/boatyard", "etc/kubernetes/pki"
PASSPHRASE = "the passphrase of the sample"


def each(pattern):
    found = sorted(RELEASES.glob(f"*/stored/{pattern}"))
    assert found, pattern
    return pytest.mark.parametrize("sample", found, ids=[str(path.relative_to(RELEASES)) for path in found])


def lost(stored, kept, path=""):
    """Where `kept` lacks a value of `stored`. It may have more keys, since a later release may add fields."""
    if isinstance(stored, dict) and isinstance(kept, dict):
        below = (lost(stored[key], kept.get(key, ...), f"{path}.{key}") for key in stored)
    elif isinstance(stored, list) and isinstance(kept, list) and len(stored) == len(kept):
        below = (lost(item, kept[index], f"{path}[{index}]") for index, item in enumerate(stored))
    else:
        return [] if stored == kept else [path]
    return [place for places in below for place in places]


def lost_in_reading(text, opened):
    return lost(json.loads(text), json.loads(codec.dumps(opened)))


def test_a_field_that_the_reader_no_longer_knows_is_noticed():
    plan = json.dumps({"name": "etcd", "rolls": True, "files": [{"path": "/a", "content": "", "rights": 384}]})
    assert lost_in_reading(plan, codec.loads(Component, plan)) == [".rolls", ".files[0].rights"]


@each(f"*/{STATE}/components/*.json")
def test_a_components_state_and_its_plans(sample, monkeypatch):
    monkeypatch.setattr(paths, "STATE", str(sample.parents[1]))
    opened = state.load(sample.stem)
    assert lost_in_reading(sample.read_text(), opened) == []
    for plan in (opened.plan, opened.good_plan):
        assert lost_in_reading(plan, codec.loads(Component, plan)) == []
        assert codec.loads(Component, plan).name == sample.stem


@each("")
def test_the_samples_have_a_value_in_each_field_of_a_plan(sample):
    plans = [json.loads(json.loads(path.read_text())["plan"]) for path in sample.glob(f"*/{STATE}/components/*")]
    empty = {name for name in plans[0] if not any(plan[name] for plan in plans)}
    # A host does not keep these.
    assert empty == {"image_files", "pending", "trials"}
    assert {"etcd", "kube-apiserver", "containerd", "kubelet", "kube-proxy"} < {plan["name"] for plan in plans}


@each(f"*/{STATE}/providers/ledger.json")
def test_the_ledger_of_credential_providers(sample):
    assert lost_in_reading(sample.read_text(), install_record.load(str(sample))) == []


@each(f"*/{STATE}/kubelet-auth/*.json")
def test_the_source_of_a_kubelets_client_ca(sample):
    assert lost_in_reading(sample.read_text(), refresh.load(str(sample))) == []


@each(f"*/{STATE}/restor*.json")
def test_the_progress_of_a_restore(sample, monkeypatch):
    monkeypatch.setattr(progress, "UNFINISHED", str(sample))
    assert lost_in_reading(sample.read_text(), progress.read_state("/nowhere").progress) == []


@each("node1/opt/boatyard/*/*/.*.json")
def test_a_receipt_spares_a_download(sample, tmp_path):
    receipt = json.loads(sample.read_text())
    shutil.copy(sample, tmp_path)
    (tmp_path / "bin").mkdir()
    for name, size in receipt["sizes"].items():
        with open(tmp_path / "bin" / name, "wb") as program:
            program.truncate(size)

    def is_downloaded(sha256):
        artifact = artifacts.Artifact(sample.stem[1:], "", sha256, str(tmp_path), list(receipt["sizes"]))
        changes = Changes(check_mode=True)
        artifacts.install(artifacts.Downloads([artifact]), changes)
        return changes.result()["changed"]

    assert (is_downloaded(receipt["sha256"]), is_downloaded("0" * 64)) == (False, True)


@each(f"cp1/{PKI}")
def test_a_control_planes_shared_files(sample):
    shared = shared_files.read_shared(str(sample))
    assert set(SHARED_FILES) <= shared.keys()
    assert sorted(shared_files.describe_shared_files(shared).authorities) == ["ca", "etcd/ca", "front-proxy-ca"]


@each("*/etc")
def test_each_certificate_opens_with_its_key(sample):
    keys = [path for path in sample.rglob("*.key") if path.with_suffix(".crt").exists()]
    assert keys or (sample / "kubernetes/pki/rotation.json").exists()
    for path in keys:
        key, certificate = x509.load_key(path.read_text()), x509.load_certificate(path.with_suffix(".crt").read_text())
        assert key.public_key().public_numbers() == certificate.public_key().public_numbers()


@each(f"*/{PKI}/rotation.json")
def test_an_unfinished_rotation(sample):
    opened = rotation_record.recorded_in({sample.name: sample.read_text()})
    assert lost_in_reading(sample.read_text(), opened) == []
    assert opened.applied_to({})["ca.crt"] == opened.old["ca.crt"] + opened.new["ca.crt"]


@each("configmaps/boatyard-addons.json")
def test_the_record_of_addons(sample):
    text = json.loads(sample.read_text())["record.json"]
    entries = addon_record.parse(text)
    assert entries["", "ConfigMap", "default", "sample"] == addon_record.OWNED
    assert lost(json.loads(text), json.loads(addon_record.render(entries))) == []


@each("configmaps/boatyard-programs.json")
def test_the_programs_of_joining_nodes_stay_under_their_keys(sample):
    data = json.loads(sample.read_text())
    assert list(data) == [published_agents.key(text) for text in data.values()] != []
    assert data.items() < published_agents.config_map(["a later program"], {"data": data})["data"].items()


@each("store")
def test_an_image_store(sample):
    store = Store(Folder(str(sample)))
    backup, export = store.records()
    for opened in (backup, export):
        stored = json.loads((sample / f"exports/{opened.id}.json").read_text())
        assert lost(stored, json.loads(record.encode(opened))) == []
        assert [image.reference for image in opened.images] == ["192.168.77.1:5000/lab/sample:1"]
        assert damaged_blobs(store, opened.blobs) == {}
    assert store.pins() == {"shop/nightly": export.id}
    assert not store.index_lags()


@each("store")
def test_a_backup(sample):
    found = catalog.find(Store(Folder(str(sample))), "", "")
    keys, contents = envelope.decrypt(found.envelope, envelope.read_secret({"passphrase": PASSPHRASE}))
    assert lost(json.loads(cipher.decrypt_text(keys.contents, found.envelope["contents"])), asdict(contents)) == []
    assert {name: contents.secrets[name] for name in SHARED_FILES} == {
        name: (sample.parent / "cp1" / PKI / name).read_text() for name in SHARED_FILES
    }
    assert list(key_check.faults(key_check.ControlPlaneKeys(contents.secrets), [])) == []
    snapshot.verify(keys.snapshot, str(sample / "blobs" / found.backup.digest.replace(":", "/")))
