"""A backup proves its keys, and one of a full etcd with a file of the user's and a local volume restores."""

import base64
import json
import os

import pytest

from .cluster import (
    ENCRYPTION_CONFIG,
    ETCD_TLS,
    attempt,
    change_encryption_key,
    etcdctl,
    eventually,
    install,
    kubectl,
    put,
    sudo,
)
from .playbooks import bootstrap, play
from .recovery import BACKUP, RESTORE, records

pytestmark = pytest.mark.extended

AUTHN, AUDIT_POLICY = "/etc/kubernetes/authn.yaml", "/etc/kubernetes/audit/policy.yaml"
AUDIT_LOG = "/var/log/kubernetes/audit/api.log"
FILES = {
    AUTHN: {"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration", "jwt": []},
    AUDIT_POLICY: {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]},
}
FLAGS = {"authentication-config": AUTHN, "audit-policy-file": AUDIT_POLICY, "audit-log-path": AUDIT_LOG}
ON_NODE1 = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node1"]}
VOLUME = {
    "apiVersion": "v1",
    "kind": "PersistentVolume",
    "metadata": {"name": "ledger"},
    "spec": {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/srv/ledger"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [ON_NODE1]}]}},
    },
}


@pytest.fixture(scope="module", autouse=True)
def _cluster(drill):
    drill.build_cluster()


def test_a_key_with_one_wrong_character_makes_no_backup(drill):
    put_back = change_encryption_key("cp1")

    run = play(BACKUP, check=False)

    put_back()
    assert not run.ok
    assert f"on cp1, {ENCRYPTION_CONFIG} does not decrypt /registry/secrets/default/till" in run.words
    assert not drill.store.exists()


def test_a_damaged_key_of_etcd_is_not_taken_for_a_lost_quorum():
    key = "/etc/kubernetes/pki/etcd/server.key"
    sudo("cp1", "truncate", "--size=100", key)

    assert f"{key} are missing, damaged or no pair; boatyard.kube.bootstrap" in play(BACKUP, check=False).words

    bootstrap("--limit", "cp1")


@pytest.mark.parametrize("component", ["kube-apiserver", "etcd"])
def test_a_lost_state_file_is_named_with_a_remedy_that_works(component):
    path = f"/var/lib/boatyard/components/{component}.json"
    sudo("cp1", "rm", path)
    assert f"{path} is missing; put it back, or create it" in bootstrap("--limit", "cp1", check=False).words

    put("cp1", path, '{"format": 1}')

    bootstrap("--limit", "cp1")
    assert "till" in kubectl("get", "secrets")


def test_a_flag_that_names_a_missing_file_is_refused_and_a_log_gets_its_folder(drill):
    play(BACKUP)
    drill.write_inventory(apiserver_extra_args=FLAGS)
    run = bootstrap(check=False)
    assert f"cp1: apiserver_extra_args: authentication-config: {AUTHN} does not exist" in run.words
    assert (run.ok, run.changed) == (False, {})

    for path, content in FILES.items():
        put("cp1", path, json.dumps(content))
    bootstrap("--limit", "cp1")

    assert "audit.k8s.io" in sudo("cp1", "head", "-1", AUDIT_LOG)


def test_a_backup_of_a_full_etcd_names_the_volumes_that_it_lacks():
    kubectl("apply", "-f", "-", input=json.dumps(VOLUME))
    install("cp1", "curl")
    member = json.loads(etcdctl("cp1", "endpoint", "status", "-w", "json"))[0]["Status"]["header"]["member_id"]
    alarm = json.dumps({"action": "ACTIVATE", "memberID": str(member), "alarm": "NOSPACE"})
    sudo("cp1", "curl", "-fsS", *ETCD_TLS, "-d", alarm, "https://127.0.0.1:2379/v3/maintenance/alarm")
    assert "space exceeded" in attempt("cp1", "sudo", "kubectl", "create", "configmap", "refused").stderr

    assert "does not hold the data of the PersistentVolumes ledger (on node1)" in play(BACKUP, "--limit", "node1").words


def test_bootstrap_lifts_the_alarm():
    assert "defragment frees space and lifts it" in play("boatyard.kube.status", "--limit", "cp1").words
    run = bootstrap()
    assert (run.changed, "etcd has the alarm NOSPACE" in run.words) == ({"cp1": 1}, True)
    kubectl("create", "configmap", "accepted")


def test_a_backup_without_the_files_is_refused_and_one_with_them_restores(drill):
    drill.lose_everything("cp2", "node2")
    drill.write_inventory(apiserver_extra_args=FLAGS)
    run = play(RESTORE, check=False, restore_backup=records(drill.store)[0]["id"])
    assert f"{AUTHN} does not exist, and the backup has no copy" in run.words
    assert (run.ok, run.changed) == (False, {})

    run = drill.restore_and_check(["cp2"], "node2")

    assert "PersistentVolume ledger (on node1) was on a machine that is gone" in run.words
    assert json.loads(sudo("cp2", "cat", AUTHN)) == FILES[AUTHN]
    assert etcdctl("cp2", "alarm", "list") == ""
    eventually(lambda: kubectl("create", "configmap", "after-the-restore", host="cp2"))


def test_a_cluster_that_has_gained_a_key_since_its_backup_is_restored_and_keeps_the_key():
    config = json.loads(sudo("cp2", "cat", ENCRYPTION_CONFIG))
    added = {"name": "added", "secret": base64.b64encode(os.urandom(32)).decode()}
    config["resources"][0]["providers"][0]["secretbox"]["keys"].insert(0, added)
    sudo("cp2", "tee", ENCRYPTION_CONFIG, input=json.dumps(config))
    for unit in ("kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd"):
        sudo("cp2", "systemctl", "stop", unit)

    play(RESTORE, restore_in_place=True, restore_preload=False)

    assert json.loads(sudo("cp2", "cat", ENCRYPTION_CONFIG)) == config
    assert "till" in kubectl("get", "secrets", host="cp2")
    assert "after-the-restore" not in kubectl("get", "configmaps", host="cp2")
