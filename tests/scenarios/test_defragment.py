"""Three etcd members that are really full take writes again, once objects are deleted or the quota is raised."""

import itertools
import json
import os
from unittest.mock import patch

import pytest

from tests import lab, stats

from .cluster import attempt, etcdctl, eventually, kubectl, refusal, sudo
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended

HOSTS = ("cp1", "cp2", "cp3")
QUOTA = 32 << 20
VARIABLES = {"etcd_quota": "32MiB", "addons_coredns_enabled": False}


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    lab.fresh(*HOSTS)
    bootstrap(**VARIABLES)
    kubectl("create", "namespace", "shop")


def published(playbook, key, *arguments):
    with patch.dict(os.environ, stats.SHOWN):
        run = play(f"boatyard.kube.{playbook}", *arguments, check=False, **VARIABLES)
    assert "\tRUN: " in run.output, run.output
    return run, stats.published(run.output)[key]


def defragment(*arguments):
    return published("defragment", "defragment", *arguments)


def statuses():
    listed = json.loads(etcdctl("cp1", "endpoint", "status", "--cluster", "-w", "json"))
    return {host: next(one["Status"] for one in listed if lab.host(host).address in one["Endpoint"]) for host in HOSTS}


def add_objects(batch):
    """Adds 8 MB and leaves no free space, so that only objects fill the database. Tells whether etcd refused any."""
    metadata = {"generateName": "report-", "namespace": "shop", "labels": {"batch": batch}}
    item = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"text": "x" * 80_000}}
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": [item] * 100})
    done = attempt("cp1", "sudo", "kubectl", "create", "--validate=false", "-f", "-", input=listed)
    # It fails if nothing was written since the last one.
    attempt("cp1", "sudo", "etcdctl", "compaction", "--physical", str(statuses()["cp1"]["header"]["revision"]))
    etcdctl("cp1", "defrag", "--cluster", "--command-timeout=60s")
    return "space exceeded" in done.stderr


def fill():
    for _ in range(10):
        if add_objects("later") and all(status["dbSize"] > QUOTA * 0.96 for status in statuses().values()):
            break
        etcdctl("cp1", "alarm", "disarm")
    assert "space exceeded" in refusal("cp1", "sudo", "kubectl", "create", "configmap", "refused")


def assert_writes(name):
    assert etcdctl("cp1", "alarm", "list") == ""
    for host in HOSTS:
        eventually(lambda host=host: kubectl("create", "configmap", f"{name}-{host}", host=host), 30)


def last_defragmentation(host):
    """When it began and when it ended. All hosts have the machine's clock."""
    lines = sudo(host, "journalctl", "--no-pager", "-a", "-u", "etcd", "-o", "short-unix").splitlines()
    messages = ('"starting defragment"', '"finished defragment"')
    return [max(float(line.split()[0]) for line in lines if message in line) for message in messages]


def test_status_warns_well_before_the_quota():
    assert [add_objects(batch) for batch in ("first", "second", "third")] == [False] * 3

    _, found = published("status", "cluster_status")

    assert any("of its quota of 32.0 MiB; delete objects" in warning for warning in found["warnings"])
    assert not any("quota" in problem for problem in found["problems"])
    for member in (found["etcd"][host] for host in HOSTS):
        assert QUOTA * 0.7 < member["in_use"] <= member["size"] < member["quota"] == QUOTA


def test_a_database_that_is_full_of_objects_keeps_its_alarm_and_they_are_named():
    fill()

    run, result = defragment()

    assert (run.ok, result["full"], result["alarm_lifted"]) == (False, True, False)
    assert "The largest kinds of objects are configmaps (" in run.words
    assert "in the namespace shop" in run.words
    assert "NOSPACE" in etcdctl("cp1", "alarm", "list")


def test_once_objects_are_deleted_the_members_are_defragmented_in_turn_and_take_writes():
    kubectl("delete", "configmaps", "-n", "shop", "-l", "batch=first", "--wait=false")
    earlier = max(last_defragmentation(host)[1] for host in HOSTS)
    check, estimate = defragment("--check")
    assert (check.ok, set(check.changed), estimate["alarm_lifted"]) == (True, set(HOSTS), True)
    before = statuses()
    assert all(status["dbSize"] > QUOTA * 0.95 and status["errors"] for status in before.values())

    run, result = defragment()

    assert (run.ok, result["alarm_lifted"]) == (True, True)
    for host, member in result["members"].items():
        assert member["size_before"] - member["size_after"] > 7_000_000
        assert abs(member["size_after"] - estimate["members"][host]["size_after"]) < QUOTA / 10
    turns = sorted((*last_defragmentation(host), host) for host in HOSTS)
    assert earlier < turns[0][0]
    assert all(first[1] < second[0] for first, second in itertools.pairwise(turns))
    last = before[turns[-1][2]]
    assert last["leader"] == last["header"]["member_id"]
    assert_writes("deleted")


def test_a_raised_quota_gets_through_and_leaves_nothing_to_do():
    fill()

    bootstrap(**{**VARIABLES, "etcd_quota": "64MiB"})
    run, result = defragment()

    assert (run.ok, run.changed) == (True, {})
    found = {host: (member["quota"], member["result"]) for host, member in result["members"].items()}
    assert found == dict.fromkeys(HOSTS, (2 * QUOTA, "little to gain"))
    assert_writes("raised")
