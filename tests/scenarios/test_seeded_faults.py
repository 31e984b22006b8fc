"""100 seeded faults in bootstrap, backup, restore and rotate_ca, for `make soak`.

After each, a rerun heals the cluster or names the damaged file, and every COMPLETED backup passes its proof.
"""

import collections
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import (
    cipher,
    ciphertexts,
    envelope,
    key_check,
)

from tests import lab

from . import faults
from .cluster import ENCRYPTION_CONFIG, ask_service, eventually, get, kubectl, sudo
from .host_files import exists
from .playbooks import bootstrap, killed, play
from .recovery import BACKUP, PASSPHRASE, RESTORE, records, start_workload_with_a_secret
from .rotation import CONSENT, PKI, ROTATE

pytestmark = pytest.mark.soak

SEED = int(os.environ.get("SOAK_SEED", "1"))
BOOTSTRAP = "boatyard.kube.bootstrap"
# The slower a playbook, the fewer its rounds.
ROUNDS = {BOOTSTRAP: 40, BACKUP: 40, RESTORE: 10, ROTATE: 10}
# A little less than a run takes.
SECONDS = {BOOTSTRAP: 18, BACKUP: 4, RESTORE: 25, ROTATE: 80}
TASKS = {
    BOOTSTRAP: [
        "Prepare the operating system",
        "Run kube-apiserver",
        "Run containerd and the kubelet",
        "Run kube-proxy and the pod network",
    ],
    BACKUP: ["Save the snapshot, the secrets and the images"],
    RESTORE: [
        "Build each member's data from the snapshot",
        "Stop the control plane and etcd",
        "Move the old data aside and the new data in",
        "Install the shared secrets",
        "Run kube-apiserver",
    ],
    ROTATE: ["Enter the phase trust", "Install them", "Refresh the API server", "Enter the phase retire"],
}
DISKS = [
    ("cp1", "/var/lib/etcd"),
    *((h, f) for h in ("cp1", "node1") for f in ("/etc/kubernetes", "/var/lib/boatyard")),
]
FILES = [
    *(("cp1", f"{PKI}/{name}") for name in ("ca.key", "ca.crt", "sa.key", "sa.pub", "etcd/ca.key", "encryption.json")),
    *(("cp1", f"{PKI}/{name}") for name in ("apiserver.crt", "super-admin.key", "etcd/server.key")),
    ("cp1", "/etc/kubernetes/admin.conf"),
    ("cp1", "/etc/systemd/system/kube-scheduler.service"),
    ("cp1", "/var/lib/boatyard/components/kube-apiserver.json"),
    *(
        ("node1", f"/etc/kubernetes/{name}")
        for name in ("kubelet.yaml", "kubelet.conf", "pki/ca.crt", "pki/kubelet.key")
    ),
    ("node1", "/etc/containerd/config.toml"),
    ("node1", "/var/lib/boatyard/components/kubelet.json"),
]


@dataclass
class Round:
    playbook: str
    choices: random.Random
    store: str
    variables: dict = field(default_factory=dict)

    def moment(self):
        """In seconds from a run's start."""
        return self.choices.uniform(1, SECONDS[self.playbook])

    def run(self):
        return play(self.playbook, check=False, **self.variables)

    def finish(self, *runs):
        """`runs` are those that met the fault. A killed one is not among them."""
        survived = runs and all(run.ok for run in runs)
        # A rotation that has ended would begin anew.
        play(BOOTSTRAP if survived and self.playbook == ROTATE else self.playbook, **self.variables)
        return "survived" if survived else "healed by a rerun"


def kill(round_):
    task, seconds = round_.choices.choice(TASKS[round_.playbook]), round_.choices.uniform(0.1, 2)
    killed(round_.playbook, task, seconds=seconds, **round_.variables)
    return round_.finish()


def full_disk(round_):
    disks = [("", round_.store), ("cp1", "/var/lib/boatyard")] if round_.playbook == BACKUP else DISKS
    host, folder = round_.choices.choice(disks)
    with faults.full(partial(sudo, host) if host else on_controller, folder):
        run = round_.run()
    assert run.ok or "no space left" in run.words.lower(), run.output
    return round_.finish(run)


def partition(round_):
    # A backup needs neither the worker nor the way to it.
    cut = round_.choices.choice(["cp1"] if round_.playbook == BACKUP else ["cp1", "node1", "between the hosts"])
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(round_.run)
        time.sleep(round_.moment())
        if cut in ("cp1", "node1"):
            faults.refuse_ssh(cut, round_.choices.randint(1, 6))
        else:
            with faults.partitioned("node1", "cp1"):
                wait([running], round_.choices.uniform(5, 25))
    return round_.finish(running.result())


def two_at_once(round_):
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(round_.run)
        time.sleep(round_.moment() / 2)
        second = pool.submit(round_.run)
    return round_.finish(first.result(), second.result())


def damaged_file(round_):
    host, path = round_.choices.choice(FILES)
    sudo(host, "cp", "--archive", path, "/root/undamaged")
    sudo(host, *round_.choices.choice([("rm",), ("truncate", "--size=0"), ("truncate", "--size=100")]), path)
    run = round_.run()
    # The other playbooks need not look at every file.
    if run.ok and round_.playbook != BOOTSTRAP:
        run = bootstrap(check=False)
    if run.ok:
        assert exists(host, path)
        assert int(sudo(host, "stat", "--format=%s", path)) > 100, f"{path} on {host} is still damaged"
        return "healed by a rerun"
    assert os.path.basename(path) in run.words, f"{path} on {host} is not named:\n{run.output[-3000:]}"
    sudo(host, "cp", "--archive", "/root/undamaged", path)
    round_.finish()
    return "named"


FAULTS = (kill, full_disk, damaged_file, partition, two_at_once)
# Interleaved, so that any run of the first few meets each playbook.
CASES = [
    (number, playbook) for number in range(max(ROUNDS.values())) for playbook in ROUNDS if number < ROUNDS[playbook]
]


def on_controller(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module", autouse=True)
def _cluster(drill):
    lab.fresh("cp1", "node1")
    for host, folder in DISKS:
        sudo(host, "mount", "--mkdir", "-t", "tmpfs", "-o", "size=1g,mode=755", "tmpfs", folder)
    drill.origin.fill({"lab/web:1": "lab/web:latest"})
    drill.write_inventory()
    bootstrap()
    start_workload_with_a_secret()
    on_controller("mount", "--mkdir", "-t", "tmpfs", "-o", "size=1g", "tmpfs", drill.store)
    yield
    on_controller("umount", drill.store)


@pytest.fixture(scope="module")
def counts(request):
    found = collections.Counter()
    yield found
    lines = [f"{count:3} {' '.join(key)}" for key, count in sorted(found.items())]
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\nseed {SEED}:", *lines, sep="\n")


def prove(record, store, scratch):
    """From the store alone, as a restore would find it."""
    keys, contents = envelope.decrypt(record["backup"]["envelope"], envelope.read_secret({"passphrase": PASSPHRASE}))
    with (store / "blobs" / record["backup"]["digest"].replace(":", "/")).open("rb") as encrypted:
        scratch.write_bytes(b"".join(cipher.decrypt(keys.snapshot, encrypted)))
    values = ciphertexts.of_snapshot(str(scratch))
    assert "/registry/secrets/default/till" in {value.etcd_key for value in values}
    copy = key_check.ControlPlaneKeys(contents.secrets, {}, ENCRYPTION_CONFIG, contents.secrets["encryption.json"])
    assert list(key_check.faults(copy, values)) == []


@pytest.mark.parametrize(("number", "playbook"), CASES)
def test_a_rerun_heals_it_or_names_the_cause(drill, counts, tmp_path, number, playbook):
    fault = FAULTS[number % len(FAULTS)]
    round_ = Round(playbook, random.Random(f"{SEED} {playbook} {number}"), str(drill.store))
    authority = sudo("cp1", "cat", f"{PKI}/ca.crt")
    if playbook == BOOTSTRAP:
        # Every component of Kubernetes has a restart to make.
        drill.write_inventory(kube_verbosity=1 + number % 2)
    elif playbook == RESTORE:
        play(BACKUP)
        kubectl("create", "configmap", "after-the-backup")
        # Without etcd, the others would take over a minute to stop.
        for unit in ("kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd"):
            sudo("cp1", "systemctl", "stop", unit)
        round_.variables = {"restore_in_place": True, "restore_preload": False}
    elif playbook == ROTATE:
        round_.variables = CONSENT

    counts[playbook, fault.__name__, fault(round_)] += 1

    assert eventually(ask_service).startswith("web-")
    assert get("secret", "till")["data"]
    assert "after-the-backup" not in kubectl("get", "configmaps")
    assert (sudo("cp1", "cat", f"{PKI}/ca.crt") != authority) == (playbook == ROTATE)
    if playbook in (BACKUP, RESTORE):
        completed = [record for record in records(drill.store) if record["progress"] == "COMPLETED"]
        assert completed
        for record in completed:
            prove(record, drill.store, tmp_path / "snapshot.db")
    sudo("cp1", "find", "/var/lib/etcd", "-maxdepth", "1", "-name", "member.*", "-exec", "rm", "-r", "{}", "+")


def test_the_cluster_ends_with_no_problem():
    assert "No problems." in play("boatyard.kube.status", status_strict=True).output
