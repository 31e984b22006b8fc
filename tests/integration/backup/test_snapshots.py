"""The check of a backup's keys, on a real etcd and API server."""

import base64
import json
import random
import subprocess
from contextlib import contextmanager

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._etcd import database
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import ciphertexts
from ansible_collections.boatyard.kube.plugins.module_utils._pki import encryption

from tests import lab
from tests.integration.images.support.cluster import api_server
from tests.integration.images.support.servers import free_port, listens, running

# Each provider encrypts one resource, since only the first of a list writes.
PROVIDERS = {"secrets": "secretbox", "configmaps": "aescbc", "serviceaccounts": "aesgcm"}


def config(damaged=""):
    def entry(resource, provider):
        key = bytes([resource == damaged]) + random.Random(resource).randbytes(31)
        keys = [{"name": "key1", "secret": base64.b64encode(key).decode()}]
        return {"resources": [resource], "providers": [{provider: {"keys": keys}}]}

    resources = [entry(*pair) for pair in PROVIDERS.items()]
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}


def etcdctl(url, *argv, **options):
    command = [lab.tool("etcdctl"), f"--endpoints={url}", *argv]
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encrypted")
    lab.ensure_credentials()
    (folder / "encryption.json").write_text(json.dumps(config()))
    with api_server(folder, {"encryption-provider-config": folder / "encryption.json"}) as cluster:
        for resource in PROVIDERS:
            for name in ("kept", "deleted"):
                cluster.create("/api/v1", "kube-system", resource, name)
            cluster.change("DELETE", f"/api/v1/namespaces/kube-system/{resource}/deleted", {})
        etcdctl(cluster.etcd_url, "snapshot", "save", folder / "snapshot.db")
    return ciphertexts.of_snapshot(str(folder / "snapshot.db"))


def unreadable(values, given):
    keys = encryption.keys_in(given)
    return {value.etcd_key for value in values if not ciphertexts.is_readable(value, keys)}


def test_the_keys_that_wrote_the_values_read_them(values):
    found = {value.etcd_key: value.provider for value in values}
    assert [found[f"/registry/{resource}/kube-system/kept"] for resource in PROVIDERS] == list(PROVIDERS.values())
    assert not any(key.endswith("deleted") for key in found)
    assert unreadable(values, config()) == set()


@pytest.mark.parametrize("resource", PROVIDERS)
def test_a_key_with_one_wrong_bit_reads_none(values, resource):
    written = {value.etcd_key for value in values if value.provider == PROVIDERS[resource]}
    assert unreadable(values, config(damaged=resource)) == written


def test_an_added_key_is_no_obstacle_and_a_renamed_one_is(values):
    given = config()
    keys = given["resources"][0]["providers"][0]["secretbox"]["keys"]
    keys.insert(0, {"name": "key2", "secret": base64.b64encode(bytes(32)).decode()})
    assert unreadable(values, given) == set()
    keys[1]["name"] = "key0"
    assert unreadable(values, given) == {"/registry/secrets/kube-system/kept"}


@contextmanager
def etcd(folder):
    port, peer = free_port(), f"http://127.0.0.1:{free_port()}"
    url = f"http://127.0.0.1:{port}"
    command = [lab.tool("etcd"), f"--data-dir={folder}/data", "--unsafe-no-fsync", "--backend-batch-limit=1"]
    command += [f"--listen-client-urls={url}", f"--advertise-client-urls={url}", f"--listen-peer-urls={peer}"]
    command += [f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"]
    with running(command, folder / "etcd.log", lambda: listens(port)):
        yield url


@pytest.mark.parametrize("writes", [1, 150])
def test_a_snapshot_is_read_as_etcd_reads_it(tmp_path, writes):
    generator = random.Random(writes)
    with etcd(tmp_path) as url:
        for number in range(writes):
            key = f"/key/{generator.randrange(60)}"
            if number % 7 == 6:
                etcdctl(url, "del", key)
            else:
                etcdctl(url, "put", key, input=generator.randbytes(generator.choice([1, 300, 20000]) if number else 9))
        listed = json.loads(etcdctl(url, "get", "--prefix", "/", "-w", "json"))["kvs"]
        etcdctl(url, "snapshot", "save", tmp_path / "snapshot.db")
    expected = {base64.b64decode(pair["key"]).decode(): base64.b64decode(pair["value"])[:500] for pair in listed}
    assert database.current_values(str(tmp_path / "snapshot.db"), 500) == expected


def test_a_snapshot_of_a_restored_database_is_read(tmp_path):
    with etcd(tmp_path) as url:
        etcdctl(url, "put", "/key", "value")
        etcdctl(url, "snapshot", "save", tmp_path / "snapshot.db")
    restore = [lab.tool("etcdutl"), "snapshot", "restore", tmp_path / "snapshot.db", f"--data-dir={tmp_path}/new/data"]
    subprocess.run([*restore, "--bump-revision=1000", "--mark-compacted"], capture_output=True, check=True)
    with etcd(tmp_path / "new") as url:
        etcdctl(url, "snapshot", "save", tmp_path / "second.db")
    assert database.current_values(str(tmp_path / "second.db"), 500) == {"/key": b"value"}
