"""When a restore goes back to a member's snapshot, and when it does not."""

from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.client import Peer
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.snapshot_folder import Record, Snapshot
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import decision, from_snapshot
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore.decision import (
    COMPLETE,
    REPLACE,
    RESUME,
)
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore.from_snapshot import Listing, Request
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore.progress import (
    BEGUN,
    DONE,
    SWITCHED,
    Progress,
    RestoreState,
)
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import SharedFiles

from tests.unit.backup.test_decisions import HOSTS, MEMBERS, SETTINGS, host_state

OLD, NEW, BACKUP = "20260301T000412Z-cp3", "20260301T120107Z-cp2", "20260301T020000123Z-5f3a9c1e"
RECORD = Record(4, 4711, "3.5.16", SETTINGS.shared(), {"etcd/ca": ["first"]})
LISTINGS = {"cp2": Listing("/kept", [Snapshot(NEW, RECORD)]), "cp3": Listing("/kept", [Snapshot(OLD, RECORD)])}
UNTOUCHED = [RestoreState(None, True)] * 3


def left(phase, name=OLD, age=60):
    return [RestoreState(Progress(name, "first", MEMBERS, phase), True, age)] * 3


def hosts(**more):
    return {name: host_state(name, {"etcd": {}}, **more) for name in HOSTS}


def decided(states, asked="newest", confirmed=True, again="", healthy=True, listings=LISTINGS, peers=()):
    host_states = hosts(etcd_healthy=healthy, etcd=list(peers))
    return from_snapshot.decide(host_states, dict(zip(HOSTS, states)), listings, Request(asked, confirmed, again))


@pytest.mark.parametrize(
    ("states", "more", "mode", "name"),
    [
        (UNTOUCHED, {}, REPLACE, NEW),
        (UNTOUCHED, {"asked": OLD, "healthy": False}, REPLACE, OLD),
        (left(BEGUN)[:1] + UNTOUCHED[1:], {}, REPLACE, OLD),
        (left(SWITCHED)[:1] + left(BEGUN)[1:], {"healthy": False}, REPLACE, OLD),
        (left(SWITCHED), {"confirmed": False, "listings": {}}, RESUME, OLD),
        (left(DONE)[:1] + left(SWITCHED)[1:], {}, RESUME, OLD),
        (left(SWITCHED), {"asked": NEW}, REPLACE, NEW),
        (left(SWITCHED, BACKUP), {}, REPLACE, NEW),
        (left(DONE), {}, COMPLETE, OLD),
        (left(DONE), {"asked": OLD, "listings": {}}, COMPLETE, OLD),
        (left(DONE), {"asked": OLD, "again": "the one before"}, COMPLETE, OLD),
        (left(DONE), {"asked": OLD, "again": "first"}, REPLACE, OLD),
        (left(DONE), {"again": "first"}, REPLACE, NEW),
        (left(DONE), {"asked": NEW}, REPLACE, NEW),
        (left(DONE, BACKUP), {}, REPLACE, NEW),
    ],
)
def test_a_run_goes_back_once_and_is_finished_by_the_next(states, more, mode, name):
    chosen = decided(states, **more)
    assert (chosen.mode, chosen.backup, chosen.members) == (mode, name, MEMBERS)
    assert (chosen.attempt == "first") == (mode != REPLACE)


@pytest.mark.parametrize(
    ("states", "more", "cause"),
    [
        (UNTOUCHED, {"confirmed": False}, f"{NEW} loses every change since. Set restore_confirm=true"),
        (left(DONE), {"confirmed": False, "again": "first"}, "restore_confirm=true"),
        (left(DONE), {"healthy": False}, "add restore_again=first"),
        (left(DONE, age=30 * 86400), {}, "30 days ago, so this may be a rerun"),
        (UNTOUCHED, {"asked": "20250101T000000Z-cp1"}, f"the other snapshots are {NEW}, {OLD}"),
        (UNTOUCHED, {"listings": {"cp1": Listing("/kept", [])}}, "cp1 has no snapshot in /kept"),
        (UNTOUCHED, {"peers": [Peer(4, "cp4", "https://192.0.2.4:2380", "https://a")]}, "member cp4 at"),
    ],
)
def test_no_state_is_given_up_unasked(states, more, cause):
    with pytest.raises(InvalidInput, match=cause):
        decided(states, **more)


def test_the_newest_is_chosen_even_if_it_is_damaged():
    listings = {**LISTINGS, "cp2": Listing("/kept", [Snapshot(NEW, fault="cut")])}
    assert decided(UNTOUCHED, listings=listings).backup == NEW


def test_the_restore_of_a_backup_takes_no_snapshot_for_one():
    with pytest.raises(InvalidInput, match="has its quorum"):
        decision.decide(hosts(etcd_healthy=True), dict(zip(HOSTS, left(DONE))), "", in_place=True)
    for states, asked in ((left(BEGUN), ""), (UNTOUCHED, OLD)):
        with pytest.raises(InvalidInput, match=f"restore_snapshot={OLD}"):
            from_snapshot.refuse_as_backup(dict(zip(HOSTS, states)), asked)
    from_snapshot.refuse_as_backup(dict(zip(HOSTS, left(BEGUN))), BACKUP)


def test_a_name_is_never_a_path():
    assert list(map(from_snapshot.read_name, ("Newest", OLD, f"{OLD}.db"))) == ["newest", OLD, OLD]
    for text in (f"../{OLD}", f"{OLD}/..", BACKUP, "true"):
        with pytest.raises(InvalidInput, match="is neither newest nor a name"):
            from_snapshot.read_name(text)


def taken_with(**settings):
    return replace(RECORD, settings={**RECORD.settings, **settings})


@pytest.mark.parametrize(
    ("record", "problem", "warning"),
    [
        (replace(taken_with(kube_version="1.34.1"), etcd_version="3.5.9"), "", ""),
        (replace(RECORD, etcd_version="3.6.4"), "it is of etcd 3.6.4", ""),
        (taken_with(kube_version="1.33.4"), "", "the programs stay at 1.34.3"),
        (taken_with(kube_version="1.32.4"), "it is of Kubernetes 1.32.4", ""),
        (taken_with(kube_version="1.35.0"), "it is of Kubernetes 1.35.0", ""),
        (taken_with(kube_domain="old.local"), "kube_domain old.local, not cluster.local", ""),
        (taken_with(kube_network="none"), "", ""),
        (replace(RECORD, authorities={"etcd/ca": ["retired"]}), "", "the CAs were rotated"),
        (replace(RECORD, authorities={"etcd/ca": ["foreign"]}), "another cluster's", ""),
    ],
)
def test_a_snapshot_must_fit_the_cluster(record, problem, warning):
    pki = SharedFiles(authorities={"etcd/ca": ["first"]}, lineage=["retired"])
    host_states, problems = hosts(pki=pki, versions={"etcd_version": "3.5.16"}), Problems()

    from_snapshot.check(record, host_states, ["kube_network"], problems)

    assert [problem in found for found in problems.found] == [True] * bool(problem)
    if not problem:
        assert [warning in found for found in from_snapshot.warnings(record, host_states)] == [True] * bool(warning)


def test_a_snapshot_from_the_future_is_not_taken_for_the_newest():
    listings = {**LISTINGS, "cp1": Listing("/kept", [Snapshot("29990101T000000Z-cp1", RECORD)])}
    with pytest.raises(InvalidInput, match=f"29990101T000000Z-cp1 is dated in the future.* are {NEW}, {OLD}"):
        decided(UNTOUCHED, listings=listings)
