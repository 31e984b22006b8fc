"""A rotation of the encryption key is killed in each phase and finished, and an earlier snapshot and backup restore."""

import base64
import json
import os
from unittest.mock import patch

import pytest

from tests import lab, stats
from tests.leaks import assert_hidden

from .cluster import ENCRYPTION_CONFIG, etcdctl, eventually, get, journals, kubectl, sudo
from .host_files import exists
from .playbooks import bootstrap, killed, play
from .recovery import BACKUP, RESTORE, records

pytestmark = pytest.mark.extended

HOSTS = ("cp1", "cp2", "cp3")
ROTATE = "boatyard.kube.rotate_encryption_key"
RECORD = "/etc/kubernetes/pki/encryption-keys.json"
VERBOSE = ("-vvv", "--diff")
SHARE, RESTART = "Install the shared secrets", "Restart the API server"


class Secrets:
    """Those that the test has made, with the output of the runs, in which no key may be."""

    def __init__(self):
        self.data, self.output, self.snapshot = {}, "", ""

    def create(self, name, host="cp1", **fields):
        self.data[name] = {"code": base64.b64encode(f"opens-{name}".encode()).decode()}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": self.data[name], **fields}
        kubectl("create", "-f", "-", input=json.dumps(secret), host=host)

    def assert_read_everywhere(self):
        for host in HOSTS:
            # A list comes from the API server's cache, and a Secret that is asked for by name from etcd.
            for asked in (["--all-namespaces"], self.data):
                found = get("secrets", *asked, f"--server=https://{lab.host(host).address}:6443", host=host)["items"]
                assert {item["metadata"]["name"]: item["data"] for item in found} == self.data

    def kill(self, *tasks, hosts_done=0):
        self.output += killed(ROTATE, *tasks, hosts_done=hosts_done, arguments=VERBOSE)
        self.assert_read_everywhere()


@pytest.fixture(scope="module", autouse=True)
def secrets(drill):
    lab.fresh(*HOSTS)
    drill.origin.fill({})
    drill.write_inventory(addons_coredns_enabled=False)
    bootstrap()
    made = Secrets()
    made.create("till")
    made.create("sealed", immutable=True)
    play(BACKUP)
    sudo("cp2", "systemctl", "start", "boatyard-etcd-snapshot.service")
    made.snapshot = sudo("cp2", "ls", "/var/lib/etcd-snapshots").split()[-1].removesuffix(".json")
    return made


def record(host):
    return json.loads(sudo(host, "cat", RECORD)) if exists(host, RECORD) else {}


def phases():
    return [record(host).get("phase") for host in HOSTS]


def keys(host):
    """The keys by name, in the order of the host's file."""
    (entry,) = json.loads(sudo(host, "cat", ENCRYPTION_CONFIG))["resources"]
    listed = (key for provider in entry["providers"] for key in provider.get("secretbox", {}).get("keys", []))
    return {key["name"]: key["secret"] for key in listed}


def stored_under():
    """The name of the key of each Secret, from its raw value."""
    pairs = json.loads(etcdctl("cp1", "get", "--prefix", "/registry/secrets/", "-w", "json"))["kvs"]
    raw = {base64.b64decode(pair["key"]).decode(): base64.b64decode(pair["value"]) for pair in pairs}
    assert all(value.startswith(b"k8s:enc:secretbox:v1:") for value in raw.values())
    return {key.rpartition("/")[2]: value.split(b":")[4].decode() for key, value in raw.items()}


def test_it_needs_every_control_plane_and_check_mode_begins_nothing():
    assert "cp3 is not reached or not in the run" in play(ROTATE, "--limit", "cp1,cp2", check=False).words
    assert "rewrite 2 objects" in play(ROTATE, "--check", "--diff").words
    assert phases() == [None] * 3


def test_killed_while_the_key_is_added_and_other_playbooks_work_meanwhile(secrets):
    secrets.kill("Enter the phase add", SHARE, hosts_done=2)
    assert (phases(), [len(keys(host)) for host in HOSTS]) == (["add", "add", None], [2, 2, 1])

    report = play("boatyard.kube.status").words
    assert "a rotation of the encryption key is in its phase add" in report
    assert "would refuse" not in report
    assert "differs from" not in play(BACKUP).words
    bootstrap()
    assert phases() == ["add"] * 3


def test_killed_while_only_one_api_server_writes_with_the_new_key(secrets):
    _, new = keys("cp1")
    secrets.kill("Enter the phase switch", RESTART, hosts_done=1)

    for host in HOSTS:
        secrets.create(f"from-{host}", host)

    assert [stored_under()[f"from-{host}"] for host in HOSTS] == [new, "key1", "key1"]
    secrets.assert_read_everywhere()


def test_killed_after_the_rewrite(secrets):
    secrets.kill("Enter the phase drop")
    new, old = keys("cp1")
    assert (phases(), old, stored_under()) == (["switch"] * 3, "key1", dict.fromkeys(secrets.data, new))


def test_killed_while_the_old_key_is_dropped(secrets):
    secrets.kill("Enter the phase drop", RESTART, hosts_done=1)
    assert phases() == ["drop"] * 3


def test_killed_at_its_end_it_is_finished_and_no_other_begins(secrets):
    (new,) = keys("cp1")
    secrets.kill("Enter the phase done", SHARE)
    assert phases() == ["done", "drop", "drop"]

    with patch.dict(os.environ, stats.SHOWN):
        output = play(ROTATE, *VERBOSE).output

    secrets.output += output
    result = {"phase": "done", "key": new, "rewritten": 0, "hosts": list(HOSTS)}
    assert stats.published(output)["rotate_encryption_key"] == result
    assert (phases(), [list(keys(host)) for host in HOSTS]) == (["done"] * 3, [[new]] * 3)
    assert stored_under() == dict.fromkeys(secrets.data, new)
    assert sudo("cp2", "stat", "--format=%U %a", RECORD).strip() == "root 600"
    secrets.assert_read_everywhere()


def test_a_snapshot_from_before_the_rotation_is_restored_and_the_next_rotation_drops_its_key_again(secrets):
    secrets.output += play(RESTORE, *VERBOSE, restore_snapshot=secrets.snapshot, restore_confirm=True).output
    secrets.data = {name: secrets.data[name] for name in ("till", "sealed")}
    secrets.assert_read_everywhere()
    assert stored_under() == {"till": "key1", "sealed": "key1"}

    play(ROTATE)
    (new,) = keys("cp1")
    assert stored_under() == {"till": new, "sealed": new}


def test_a_backup_from_before_the_rotation_is_restored_in_place_though_the_retired_keys_are_deleted(drill, secrets):
    (new,) = keys("cp1")
    for host in HOSTS:
        sudo(host, "rm", RECORD)
    again = json.loads(sudo("cp1", "cat", "/var/lib/boatyard/restored.json"))["attempt"]
    refused = play(RESTORE, check=False, restore_snapshot=secrets.snapshot, restore_confirm=True, restore_again=again)
    assert "does not decrypt /registry/secrets/default/sealed" in refused.words
    secrets.assert_read_everywhere()

    for units in (("kube-scheduler", "kube-controller-manager", "kube-apiserver"), ("etcd",)):
        for host in HOSTS:
            sudo(host, "systemctl", "stop", *units)

    first = records(drill.store)[0]["id"]
    secrets.output += play(RESTORE, *VERBOSE, restore_backup=first, restore_in_place=True, restore_preload=False).output

    eventually(lambda: secrets.assert_read_everywhere() is None)
    secrets.create("later", "cp3")
    assert stored_under() == {"till": "key1", "sealed": "key1", "later": new}
    assert (phases(), [list(keys(host)) for host in HOSTS]) == (["done"] * 3, [[new, "key1"]] * 3)


def test_no_run_has_shown_a_key(secrets):
    assert_hidden(secrets.output + journals(HOSTS), *keys("cp1").values())
