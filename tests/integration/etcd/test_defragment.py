"""The stages of `defragment`, and what `bootstrap` does with a full etcd, on real members."""

from contextlib import ExitStack, closing
from dataclasses import replace
from unittest.mock import patch

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._etcd import alarms, contents, defragmentation
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.client import Etcd
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from ansible_collections.boatyard.kube.plugins.module_utils._operations.defragment import report, stages
from ansible_collections.boatyard.kube.plugins.module_utils._operations.defragment.stages import Run

from tests.integration.etcd.members import QUOTA, Cluster, write_credentials

NO_QUOTA = -1


@pytest.fixture
def start(tmp_path, monkeypatch):
    write_credentials(tmp_path / "pki")
    monkeypatch.setattr(paths, "PKI", str(tmp_path / "pki"))
    with ExitStack() as stack:

        def started(names, quota=QUOTA):
            cluster = stack.enter_context(closing(Cluster(tmp_path, names)))
            cluster.start(quota)
            return cluster

        yield started


class Play:
    """Calls the stages as the role does, each with the state folder of its host."""

    def __init__(self, members, check_mode=False, **host):
        self.members, self.check_mode, self.warnings, self.actions = members, check_mode, [], []
        hosts = [replace(self.stage(stages.read, member, Run()).hosts[0], **host) for member in members]
        self.run = self.stage(stages.compact, members[0], Run(hosts))

    def stage(self, stage, member, run):
        call = ModuleCall({}, self.check_mode, False, self.warnings.append)
        with patch.object(paths, "STATE", str(member.folder)):
            run = stage(run, call)
        self.actions += call.changes.actions
        return run

    def finish(self):
        for stage in (stages.follower, stages.leader):
            for member in self.members:
                if member.etcd.peer_url in self.run.due and member.name not in self.run.done:
                    self.run = self.stage(stage, member, self.run)
        return self.stage(stages.finish, self.members[0], self.run)


def free_space(cluster):
    warnings = []
    defragmentation.free_space(cluster.etcd, str(cluster.members[0].folder), warnings.append)
    return warnings


def test_three_full_members_take_writes_once_their_objects_are_deleted(start):
    cluster = start("abc", NO_QUOTA)
    cluster.overfill()
    run = Play(cluster.members).finish()
    assert "The largest kinds of objects are configmaps (" in run.why_full
    assert "in the namespace shop" in run.why_full
    assert (report.summary(run)["full"], cluster.alarms) == (True, [alarms.NOSPACE])

    cluster.delete_all()
    before = cluster.defragmentations
    planned = Play(cluster.members, check_mode=True).finish()
    assert (planned.alarm_lifted, cluster.alarms, cluster.defragmentations) == (True, [alarms.NOSPACE], before)

    leader, follower, other = sorted(cluster.members, key=lambda member: not member.leads)
    limited = Play([other]).finish()
    assert ("which this run has left out" in limited.why_full, cluster.alarms) == (True, [alarms.NOSPACE])
    assert report.summary(limited)["members"][leader.name]["result"] == "not in the run"

    run = Play([leader, follower, other]).finish()
    assert (run.done, leader.leads, run.alarm_lifted) == ([follower.name, leader.name], False, True)
    assert cluster.defragmentations == [count + 1 for count in before]
    assert all(abs(run.after[name].size - planned.after[name].size) < QUOTA // 20 for name in "abc")
    cluster.put("/after", 1)

    rerun = Play(cluster.members)
    assert (rerun.finish().done, rerun.actions, rerun.warnings) == ([], [], [])
    assert sorted(Play(cluster.members, force=True).finish().done) == list("abc")


def test_a_member_that_is_down_stops_the_run_before_the_next_one(start, monkeypatch):
    cluster = start("abc")
    play = Play(cluster.members, force=True)
    down, *others = sorted(cluster.members, key=lambda member: member.leads)
    down.stop()
    monkeypatch.setattr(defragmentation, "GRACE_SECONDS", 0)
    play.members = others
    for attempt in (play.finish, lambda: Play(others, force=True)):
        with pytest.raises(Failure, match=rf"cannot spare a member .* since {down.name} at \S+ is not healthy"):
            attempt()
    assert [member.defragmentations for member in others] == [0, 0]


def test_a_single_member_that_is_full_of_history_is_freed_and_says_that_it_pauses(start):
    cluster = start("a")
    cluster.fill("/same")
    assert "the API pauses" in free_space(cluster)[0]
    assert (cluster.members[0].usage.percent < 10, cluster.alarms) == (True, [])
    cluster.put("/after", 1)


def test_a_raised_quota_lifts_the_alarm_with_no_defragmentation(start):
    cluster = start("a", NO_QUOTA)
    cluster.overfill()
    with pytest.raises(Failure, match="set etcd_quota to 16MiB"):
        free_space(cluster)
    assert cluster.alarms == [alarms.NOSPACE]
    cluster.close()
    cluster.start(16 << 20)
    free_space(cluster)
    assert (cluster.members[0].usage.quota, cluster.defragmentations) == (16 << 20, [0])
    cluster.put("/after", 1)


def test_what_is_refused_leaves_the_member_alone(start):
    cluster = start("a", NO_QUOTA)
    (member,) = cluster.members
    assert member.usage.quota == 0
    with pytest.raises(Failure, match=r"no room for the copy .* a has 1.0 MiB free and needs 128"):
        Play([member], force=True, free_disk=1 << 20)

    added = cluster.etcd.ask("cluster/member/add", {"peerURLs": ["https://127.0.0.1:1"], "isLearner": True})
    with pytest.raises(Failure, match=r"cannot spare a member .* is a learner"):
        Play([member], force=True)
    cluster.etcd.ask("cluster/member/remove", {"ID": added["member"]["ID"]})

    cluster.raise_alarm(alarms.NOSPACE)
    cluster.raise_alarm(alarms.CORRUPT)
    with pytest.raises(Failure, match="has the alarm CORRUPT"):
        Play([member], force=True)
    alarms.lift_nospace(cluster.etcd)
    assert (cluster.alarms, member.defragmentations) == ([alarms.CORRUPT], 0)

    (member.folder / "components/etcd.json").unlink()
    with pytest.raises(Failure, match="another tool's is left alone"):
        Play([member])


def test_a_run_waits_for_a_member_that_is_still_at_work(start, monkeypatch):
    cluster = start("a")
    assert cluster.etcd.metric("etcd_disk_defrag_inflight") == 0
    monkeypatch.setattr(Etcd, "metric", lambda *_: 1)
    monkeypatch.setattr(defragmentation, "WORK_SECONDS", 0)
    with pytest.raises(Failure, match=r"kube_timeout_factor.*a is still being defragmented"):
        Play(cluster.members)


def test_objects_are_counted_across_pages(start, monkeypatch):
    cluster = start("a")
    monkeypatch.setattr(contents, "_PAGE", 2)
    for name in ("shop/a", "shop/a0", "shop/b", "web/a", "web/b"):
        cluster.put(f"/registry/example.org/reports/{name}", 3000)
    cluster.put("/registry/minions/cp1", 0)
    assert contents.largest(contents.by_kind(cluster.etcd)) == [
        "reports.example.org (5 with 14.8 KiB, 8.9 KiB of it in the namespace shop)",
        "nodes (1 with 21 B)",
    ]
