"""Three etcd members take snapshots on their timers, and a deleted namespace comes back from one, with no store."""

import base64
import json
import os
from unittest.mock import patch

import pytest

from tests import stats
from tests.leaks import assert_hidden

from . import rotation
from .cluster import (
    attempt,
    control_plane_secrets,
    etcd_members,
    eventually,
    get,
    invocations,
    journals,
    kubectl,
    ready_nodes,
    restarted_beside_leaders,
    sudo,
)
from .host_files import existing, find
from .playbooks import bootstrap, killed, play
from .recovery import RESTORE, SECRET
from .rotation import HOSTS

pytestmark = pytest.mark.extended

FOLDER, JOB, STATUS = "/var/lib/etcd-snapshots", "boatyard-etcd-snapshot", "boatyard.kube.status"
OFTEN = {"etcd_snapshot_schedule": "*:*:0/10", "etcd_snapshot_delay": "3s", "etcd_snapshot_keep": 2}
# The later runs have a schedule that does not come up, so the test alone decides which snapshot is the newest.
SELDOM = {"etcd_snapshot_schedule": "2099-01-01"}
GO_BACK = {"restore_snapshot": "newest", "restore_confirm": True, **SELDOM}
# It is in the snapshot as it is, since only Secrets are encrypted in etcd.
PLAIN = "open-from-nine-4417"


def kept(host):
    """The newest comes first."""
    files = find(host, [FOLDER], "-name", "*.db", "-printf", "%f\\n")
    return sorted((file.removesuffix(".db") for file in files), reverse=True)


def newest():
    return max(kept(host)[0] for host in HOSTS)


def namespaces(host="cp1"):
    return {item["metadata"]["name"] for item in get("namespaces", host=host)["items"]} & {"shop", "later", "last"}


def revision():
    return int(json.loads(kubectl("get", "--raw", "/api/v1/namespaces"))["metadata"]["resourceVersion"])


def published(playbook, *arguments, **variables):
    with patch.dict(os.environ, stats.SHOWN):
        run = play(playbook, *arguments, **variables)
    return run, stats.published(run.output)


def test_each_members_timer_takes_snapshots_and_keeps_the_newest():
    rotation.boot_hosts()
    bootstrap(**OFTEN)
    kubectl("create", "namespace", "shop")
    kubectl("create", "secret", "generic", "till", "-n", "shop", f"--from-literal=code={SECRET}")
    kubectl("create", "configmap", "hours", "-n", "shop", f"--from-literal=text={PLAIN}")
    made = sudo("cp1", "date", "--utc", "+%Y%m%dT%H%M%SZ").strip()

    for host in HOSTS:
        eventually(lambda host=host: sum(name.partition("-")[0] > made for name in kept(host)) >= 2)
        sudo(host, "systemctl", "stop", f"{JOB}.timer")
        eventually(lambda host=host: attempt(host, "systemctl", "is-active", f"{JOB}.service").stdout == "inactive\n")
        assert [name.partition("-")[2] for name in kept(host)] == [host] * 2
        assert sorted(find(host, [FOLDER], "-printf", "%m %u\\n")) == [*["600 root"] * 4, "700 root"]


def test_a_damaged_snapshot_is_refused_with_nothing_stopped():
    kubectl("delete", "namespace", "shop", "--wait=false")
    name, before = kept("cp2")[1], invocations(HOSTS)
    sudo("cp2", "dd", f"of={FOLDER}/{name}.db", "bs=1", "seek=20000", "conv=notrunc", input="damaged")

    run = play(RESTORE, check=False, **{**GO_BACK, "restore_snapshot": name})

    assert not run.ok
    assert f"{name}.db is damaged" in run.words
    assert restarted_beside_leaders(before) == set()


def test_a_deleted_namespace_comes_back_though_the_first_run_is_killed():
    eventually(lambda: namespaces() == set())
    kubectl("create", "namespace", "later")
    seen, name = revision(), newest()

    killed(RESTORE, "Move the old data aside and the new data in", hosts_done=1, **GO_BACK)
    run, result = published(RESTORE, "-vvv", **GO_BACK)

    assert (result["restore"]["snapshot"], result["restore"]["course"]) == (name, "replace")
    for host in HOSTS:
        assert namespaces(host) == {"shop"}
        assert base64.b64decode(get("secret", "till", "-n", "shop", host=host)["data"]["code"]).decode() == SECRET
    assert revision() > seen
    assert ready_nodes() == sorted(etcd_members()) == HOSTS
    assert_hidden(run.output, PLAIN)
    assert_hidden(run.output + journals(HOSTS), *control_plane_secrets())
    # The controller manager makes this account, so it follows the restored state.
    kubectl("create", "namespace", "last")
    eventually(lambda: kubectl("get", "serviceaccount", "default", "-n", "last"))


def test_a_rerun_goes_back_only_when_it_is_told_to_again():
    name = newest()
    sudo("cp1", "systemctl", "start", f"{JOB}.service")
    assert newest() > name

    run, result = published(RESTORE, **GO_BACK)
    assert (run.changed, result["restore"]["course"], namespaces()) == ({}, "complete", {"shop", "last"})

    again = {**GO_BACK, "restore_snapshot": name, "restore_again": result["restore"]["attempt"]}
    before = invocations(HOSTS)
    assert published(RESTORE, "--check", **again)[1]["restore"]["course"] == "replace"
    assert restarted_beside_leaders(before) == set()


def test_status_lists_the_snapshots_and_names_a_disk_that_is_too_full():
    listed = {host: kept(host) for host in ("cp1", "cp2")}
    sudo("cp3", "mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "none", FOLDER)
    assert attempt("cp3", "sudo", "systemctl", "start", f"{JOB}.service").returncode
    run, result = published(STATUS, **SELDOM)
    assert find("cp3", [FOLDER], "-type", "f") == []
    sudo("cp3", "umount", FOLDER)

    found = result["cluster_status"]
    assert {host: [item["name"] for item in found["snapshots"][host]["kept"]] for host in listed} == listed
    assert 0 <= found["snapshots"]["cp1"]["age"] < found["snapshots"]["cp2"]["age"]
    assert f"cp1 {listed['cp1'][0]}" in run.words
    (problem,) = found["problems"]
    assert problem.startswith(f"cp3: the last snapshot of etcd failed: {FOLDER} has 64 MiB free")

    sudo("cp3", "systemctl", "start", f"{JOB}.service")
    assert "No problems." in play(STATUS, status_strict=True, **SELDOM).output


def test_a_reset_takes_the_snapshots_and_the_timer():
    play("boatyard.kube.reset", "--limit", "cp3", reset_confirm=True)
    assert existing("cp3", FOLDER, f"/var/lib/systemd/timers/stamp-{JOB}.timer") == []
    assert sudo("cp3", "systemctl", "list-units", "--all", "--no-legend", f"{JOB}*", "boatyard-snapshots*") == ""
