"""The decisions of backup and restore, tested on host states without real hosts."""

from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import flag_files, primary
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import HostState, place
from ansible_collections.boatyard.kube.plugins.module_utils._components.containerd import Registry, registry_files
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._host.named_files import MISSING, NamedFile
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import source_hosts
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.envelope import Contents
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore import (
    compatibility,
    progress,
    stale_nodes,
)
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore.decision import (
    COMPLETE,
    REPLACE,
    RESUME,
    decide,
    revision_bump,
)
from ansible_collections.boatyard.kube.plugins.module_utils._operations.restore.progress import (
    BEGUN,
    DONE,
    SWITCHED,
    Progress,
    RestoreState,
)
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import SHARED_FILES
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import SharedFiles

HOSTS = ["cp1", "cp2", "cp3"]
SETTINGS = read_settings({"kube_control_plane_hosts": HOSTS, "kube_version": "1.34.3"}, Problems())
MEMBERS = {name: f"https://192.0.2.{name[-1]}:2380" for name in HOSTS}
SAVED = SharedFiles(dict.fromkeys(SHARED_FILES, "saved"), {"ca": ["first"]})
RUNNING = {"kube-apiserver": {"kube_version": "1.33.5"}, "containerd": {"sandbox_image": "pause:3"}}


def host_state(name, records=None, **more):
    addresses = [Address(f"192.0.2.{name[-1]}", 24, "eth0")]
    facts = Facts(name, "x86_64", ["debian"], [6, 1], "python3", addresses, components=list(records or {}))
    facts = replace(facts, records=records or {}, etcd_version="3.5.16")
    return HostState([], facts, place(name, SETTINGS, facts), SETTINGS.shared(), **more)


def left(phase, attempt="first", has_data=True):
    return RestoreState(Progress("old", attempt, MEMBERS, phase), has_data)


def decided(restore_states, healthy=False, asked="", in_place=False):
    host_states = {name: host_state(name, etcd_healthy=healthy) for name in HOSTS[: len(restore_states)]}
    return decide(host_states, dict(zip(HOSTS, restore_states)), asked, in_place)


@pytest.mark.parametrize(
    ("restore_states", "more", "mode", "backup"),
    [
        ([RestoreState()] * 3, {}, REPLACE, ""),
        ([left(BEGUN, has_data=False), RestoreState(), RestoreState()], {}, REPLACE, "old"),
        (
            [left(BEGUN), RestoreState(None, True), RestoreState(None, True)],
            {"healthy": True, "in_place": True},
            REPLACE,
            "old",
        ),
        ([left(SWITCHED), left(SWITCHED), left(BEGUN)], {}, REPLACE, "old"),
        ([left(SWITCHED), left(SWITCHED), left(SWITCHED, "other")], {}, REPLACE, "old"),
        ([left(SWITCHED), left(SWITCHED), left(SWITCHED, has_data=False)], {}, REPLACE, "old"),
        ([left(SWITCHED)], {}, REPLACE, "old"),
        ([left(SWITCHED)] * 3, {"asked": "new"}, REPLACE, "new"),
        ([left(SWITCHED)] * 3, {"in_place": True}, RESUME, "old"),
        ([left(DONE), left(SWITCHED), RestoreState()], {"healthy": True, "in_place": True}, RESUME, "old"),
        ([left(DONE)] * 3, {"healthy": True, "in_place": True}, COMPLETE, "old"),
        ([left(DONE)] * 3, {"in_place": True}, REPLACE, ""),
    ],
)
def test_a_run_goes_on_from_what_the_hosts_remember(restore_states, more, mode, backup):
    decision = decided(restore_states, **more)

    assert (decision.mode, decision.backup) == (mode, backup)
    assert (decision.attempt == "first") == (mode != REPLACE)


def test_a_host_that_only_signs_is_empty():
    host_states = {name: host_state(name, {"cfssl": {}}) for name in HOSTS}
    assert decide(host_states, dict.fromkeys(HOSTS, RestoreState()), "", False).mode == REPLACE


@pytest.mark.parametrize(
    ("restore_states", "more", "cause"),
    [
        ([RestoreState(None, True), RestoreState(), RestoreState()], {}, "a cluster on cp1 already"),
        ([left(DONE)] * 3, {}, "restore_in_place"),
        ([RestoreState(None, True)] * 3, {"healthy": True, "in_place": True}, "has its quorum"),
        ([left(DONE)] * 3, {"healthy": True, "in_place": True, "asked": "new"}, "has its quorum"),
    ],
)
def test_no_state_is_given_up_unasked(restore_states, more, cause):
    with pytest.raises(Failure, match=cause):
        decided(restore_states, **more)


def test_format_1_of_a_hosts_progress_is_read(monkeypatch):
    monkeypatch.setattr(progress, "UNFINISHED", str(Path(__file__).parent / "samples/restoring-format-1.json"))

    assert progress.read_state("/nowhere").progress == Progress(
        "20260301T020000123Z-5f3a9c1e", "5f3a9c1e5f3a9c1e", {"cp1": MEMBERS["cp1"]}, SWITCHED
    )


def test_restoring_a_backup_twice_repeats_no_revision():
    first, a_minute_later = (4711 + revision_bump(4711, now) for now in (1.8e9, 1.8e9 + 60))

    assert first + 10**7 < a_minute_later < 2**53
    assert revision_bump(first, now=1e9) == 10**9


def test_a_mismatch_is_named_with_the_backups_values():
    contents = Contents(None, SETTINGS.shared(), {"etcd": "3.5.16"}, {})
    planned = {**SETTINGS.shared(), "kube_version": "1.35.0", "kube_pod_cidrs": "10.9.0.0/16", "kube_network": "none"}
    matching, mismatching = Problems(), Problems()

    compatibility.check_settings(
        contents, {**SETTINGS.shared(), "kube_version": "1.34.9"}, version("3.5.33"), [], matching
    )
    compatibility.check_settings(contents, planned, version("3.6.1"), ["kube_network"], mismatching)

    assert matching.found == []
    saved = (SETTINGS.shared()["kube_pod_cidrs"], "1.34.3", "3.5.16")
    assert len(mismatching.found) == len(saved)
    assert all(value in problem for value, problem in zip(saved, mismatching.found))


@pytest.mark.parametrize(
    ("held", "foreign"),
    [
        (SharedFiles(), ""),
        (SAVED, ""),
        (SharedFiles({"ca.crt": "x", "encryption.json": "saved"}, {"ca": ["second"]}, 4, lineage=["first"]), ""),
        (SharedFiles({}, {"ca": ["other"]}), "ca.crt"),
        (SharedFiles({"sa.key": "other"}, {"ca": ["first"]}), "sa.key"),
        (SharedFiles({"encryption.json": "other"}, {"ca": ["second"]}, 4, lineage=["first"]), "encryption.json"),
    ],
)
def test_only_the_backups_own_cluster_is_restored_over(held, foreign):
    problems, host_states = Problems(), {"cp1": host_state("cp1", pki=held)}

    compatibility.check_secrets(SAVED, host_states, problems)

    assert [problem.split()[3] for problem in problems.found] == ([foreign] if foreign else [])
    assert compatibility.as_restored(SAVED, host_states)["cp1"].pki == (held if held.serial else SAVED)
    assert "reset" not in str(problems.found)


def test_a_key_that_was_added_since_the_backup_stays_and_reaches_an_empty_control_plane():
    saved = replace(SAVED, encryption_keys=["one"])
    grown = replace(SAVED, digests={**SAVED.digests, "encryption.json": "grown"}, encryption_keys=["two", "one"])
    problems, host_states = Problems(), {"cp1": host_state("cp1"), "cp2": host_state("cp2", pki=grown)}

    compatibility.check_secrets(saved, host_states, problems)

    assert (problems.found, compatibility.keeps_encryption_config(host_states)) == ([], True)
    expected = compatibility.as_restored(saved, host_states)
    assert primary.choose(SETTINGS, expected, HOSTS) == "cp2"
    assert primary.lacking(SETTINGS, expected, "cp2") == ["cp1"]


@pytest.mark.parametrize(("files", "refusals"), [([], 1), (["/etc/authn.yaml"], 0)])
def test_a_file_that_a_flag_names_must_be_on_the_host_or_in_the_backup(files, refusals):
    named = NamedFile("/etc/authn.yaml", "apiserver_extra_args: authentication-config", fault=MISSING)
    problems, host_states = Problems(), {"cp1": host_state("cp1", named_files=[named])}

    flag_files.check(compatibility.as_restored(SAVED, host_states, files), HOSTS, problems)

    assert len(problems.found) == refusals
    assert all("/etc/authn.yaml does not exist, and the backup has no copy" in line for line in problems.found)


def test_a_backup_takes_healthy_members_the_latest_secrets_and_what_runs():
    host_states = {
        "cp1": host_state("cp1", RUNNING, pki=SAVED),
        "cp2": host_state("cp2", RUNNING, pki=replace(SAVED, serial=1), etcd_healthy=True),
        "cp3": host_state("cp3", RUNNING, pki=SharedFiles(serial=2), etcd_healthy=True),
    }

    chosen = source_hosts.choose(HOSTS, [], host_states)

    assert (list(chosen.members), chosen.control_plane) == (["cp2", "cp3"], "cp2")
    assert (chosen.settings["kube_version"], chosen.sandbox_images) == ("1.33.5", ["pause:3"])
    with pytest.raises(Failure, match="part of a quorum"):
        source_hosts.choose(HOSTS, [], {"cp1": host_states["cp1"]})


@pytest.mark.parametrize(
    ("name", "managed", "spec", "in_place", "action"),
    [
        ("living", True, {}, True, "keep"),
        ("empty", True, {}, False, "renew"),
        ("empty", True, {"providerID": "cloud://1"}, False, "remove"),
        ("gone", True, {}, True, "remove"),
        ("joined", False, {}, True, "keep"),
        ("joined", False, {}, False, "remove"),
    ],
)
def test_a_node_is_kept_renewed_or_removed(name, managed, spec, in_place, action):
    node = {"metadata": {"name": name, "annotations": {stale_nodes.ANNOTATION: "{}"} if managed else {}}, "spec": spec}

    assert stale_nodes.action_for(node, stale_nodes.NodeNames(None, ["living"], ["empty"], in_place)) == action


def test_the_filled_registry_is_asked_first_for_every_other():
    registries = [Registry(host="docker.io", mirror=["old.example"]), Registry(host="new.example", plain_http=True)]

    written = {file.path.split("/")[-2]: file.content for file in registry_files(registries, "new.example")}

    assert 0 < written["docker.io"].find("http://new.example") < written["docker.io"].find("https://old.example")
    assert '[host."http://new.example"]' in written["_default"]
    assert "[host." not in written["new.example"]


def test_a_running_member_with_a_damaged_key_is_not_taken_for_a_lost_one():
    stopped = host_state("cp1", {"etcd": {}}, etcd_credential_fault="server.key is damaged")
    running = replace(stopped, facts=replace(stopped.facts, listening=[2379]))
    restore_states = {"cp1": RestoreState(None, True)}
    assert decide({"cp1": stopped}, restore_states, "", in_place=True).mode == REPLACE
    with pytest.raises(Failure, match=r"etcd runs on cp1, .* server\.key is damaged"):
        decide({"cp1": running}, restore_states, "", in_place=True)
