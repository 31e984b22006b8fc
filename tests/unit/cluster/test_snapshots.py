"""The plan of the timer for etcd's snapshots, and what the status report says of them."""

import json
from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan, registry
from ansible_collections.boatyard.kube.plugins.module_utils._components import etcd_snapshots
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.snapshot_folder import Record, Snapshot
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status import report
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.findings import Cluster, Host
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.inspection import Inspection, Unit
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.last_backup import LastBackup
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.snapshots import Snapshots

RECORD = Record(3 << 20, 4711, "3.5.16", {})
KEPT = Snapshot("20260301T000412Z-cp", RECORD)
NOW = KEPT.taken_at + 3 * 3600


def written(context):
    return {file.path.rpartition("/")[2]: file.content for file in etcd_snapshots.component(context).files}


def test_by_default_a_member_takes_two_a_day_and_keeps_five(inventory):
    context = inventory.add("cp")
    assert "\nOnCalendar=*-*-* 00,12:00:00\n" in written(context)["boatyard-etcd-snapshot.timer"]
    assert json.loads(written(context)["etcd-snapshots.json"])["keep"] == 5
    assert plan.dry_run_steps(context, is_primary=False)["etcd_snapshots"] == "component"


def test_neither_a_new_etcd_nor_another_member_changes_the_plan(inventory):
    before = written(inventory.add("cp", {"etcd_version": "3.5.33"}))
    assert written(inventory.add("cp", {"etcd_version": "3.6.14", "kube_control_plane_hosts": ["cp", "b"]})) == before


def test_only_etcd_hosts_get_the_timer_and_are_asked_about_the_schedule(inventory):
    inventory.variables["kube_etcd_hosts"] = ["etcd1"]
    for name, wanted in (("etcd1", True), ("cp", False), ("worker", False)):
        context = inventory.add(name)
        assert ("boatyard-snapshots" in [item.name for item in registry.components(context)]) is wanted
        assert bool(etcd_snapshots.schedule_of(name, context.settings)) is wanted


@pytest.mark.parametrize("components", [[], ["boatyard-snapshots"]])
def test_turned_off_it_is_removed_and_then_costs_nothing(inventory, components):
    context = inventory.add("cp", {"etcd_snapshot_enabled": "no"}, components=components)
    assert (written(context), plan.STEPS["etcd_snapshots"].is_idle(context)) == ({}, not components)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("etcd_snapshot_schedule", "daily\nUnit=other.service", "is no schedule"),
        ("etcd_snapshot_schedule", 720, "quote it"),
        ("etcd_snapshot_keep", 0, "from 1 to"),
        ("etcd_snapshot_dir", "snapshots", "not an absolute path"),
        ("etcd_snapshot_dir", "//var/lib/boatyard/./snapshots/", "has another use"),
        ("etcd_snapshot_dir", "/var/lib/etcd/member/snapshots", "is in etcd_data_dir"),
    ],
)
def test_bad_input_is_refused(inventory, variable, value, cause):
    inventory.add("cp", {variable: value})
    (problem,) = inventory.host_states["cp"].problems
    assert (problem.partition(":")[0], cause in problem) == (variable, True)


def test_what_systemd_has_against_the_schedule_is_a_problem(inventory):
    inventory.add("cp", schedule_fault="Failed to parse")
    (problem,) = inventory.host_states["cp"].problems
    assert problem.startswith("etcd_snapshot_schedule: Failed to parse; give a calendar expression")


def summary(snapshots=None, last_backup=None):
    host = Host("cp", inspection=Inspection({"etcd": Unit()}, nodes=[], snapshots=snapshots))
    return report.summary(Cluster({"cp": host}, ["cp"], last_backup=last_backup), report.StatusOptions())


def test_a_new_cluster_has_none_and_no_fault():
    found = summary(Snapshots(NOW))
    assert (found["ok"], found["snapshots"]["cp"]["age"], found["last_backup"]) == (True, None, None)
    assert "cp    none yet" in report.lines(found)


def test_each_snapshot_is_listed_with_its_age_and_a_damaged_one_does_not_count():
    found = summary(Snapshots(NOW, [Snapshot("20260301T020000Z-cp", fault="it is cut"), KEPT]))
    assert (found["ok"], found["snapshots"]["cp"]["age"]) == (True, 3 * 3600)
    assert f"cp    {KEPT.name}  3 h  3.0 MiB" in report.lines(found)
    assert found["warnings"] == ["cp: the snapshot 20260301T020000Z-cp cannot be restored: it is cut"]


def test_a_disk_with_room_for_too_few_is_a_warning():
    found = summary(Snapshots(NOW, [replace(KEPT, record=replace(RECORD, short_of_room=True))]))
    assert found["warnings"] == ["cp: the disk has room for fewer snapshots than etcd_snapshot_keep"]


@pytest.mark.parametrize(
    ("fault", "text"),
    [({"failure": "no room", "missed": NOW}, "failed: no room"), ({"missed": NOW}, "due at 2026-03-01T03:04:12Z")],
)
def test_a_failed_or_missing_snapshot_is_one_problem(fault, text):
    (problem,) = summary(Snapshots(NOW, [KEPT], **fault))["problems"]
    assert text in problem


@pytest.mark.parametrize(
    ("backup", "line", "warnings"),
    [
        (LastBackup("backup", "id", "", 3 * 86400, "FAILED"), "id, 3 days old, FAILED", 0),
        (LastBackup("east"), "the store has none named east", 0),
        (LastBackup("backup", error="denied"), "unknown", 1),
    ],
)
def test_the_last_backup_is_shown_and_fails_no_strict_run(backup, line, warnings):
    found = summary(last_backup=backup)
    assert (found["ok"], len(found["warnings"])) == (True, warnings)
    assert f"Last backup: {line}" in report.lines(found)
