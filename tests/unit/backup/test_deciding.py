"""What backup and restore decide, on hosts that exist only as surveys."""

from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._backup import fitness, origin, progress, stale_nodes
from ansible_collections.boatyard.kube.plugins.module_utils._backup.decision import (
    COMPLETE,
    REPLACE,
    RESUME,
    decide,
    revision_bump,
)
from ansible_collections.boatyard.kube.plugins.module_utils._backup.envelope import Contents
from ansible_collections.boatyard.kube.plugins.module_utils._backup.progress import (
    BEGUN,
    DONE,
    SWITCHED,
    Look,
    Progress,
)
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, Problems
from ansible_collections.boatyard.kube.plugins.module_utils._base.versions import version
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import flag_files, lead
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.component_options import Registry
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.components.containerd import registry_files
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.settings import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.site import Survey, place
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._host.named_files import MISSING, NamedFile
from ansible_collections.boatyard.kube.plugins.module_utils._pki.holdings import Holdings
from ansible_collections.boatyard.kube.plugins.module_utils._pki.model import SHARED_FILES

HOSTS = ["cp1", "cp2", "cp3"]
SETTINGS = read_settings({"kube_control_plane_hosts": HOSTS, "kube_version": "1.34.3"}, Problems())
MEMBERS = {name: f"https://192.0.2.{name[-1]}:2380" for name in HOSTS}
SAVED = Holdings(dict.fromkeys(SHARED_FILES, "saved"), {"ca": ["first"]})
RUNNING = {"kube-apiserver": {"kube_version": "1.33.5"}, "containerd": {"sandbox_image": "pause:3"}}


def survey(name, records=None, **more):
    addresses = [Address(f"192.0.2.{name[-1]}", 24, "eth0")]
    facts = Facts(name, "x86_64", ["debian"], [6, 1], "python3", addresses, components=list(records or {}))
    facts = replace(facts, records=records or {}, etcd_version="3.5.16")
    return Survey([], facts, place(name, SETTINGS, facts), SETTINGS.shared(), **more)


def left(phase, attempt="first", has_data=True):
    return Look(Progress("old", attempt, MEMBERS, phase), has_data)


def decided(looks, healthy=False, asked="", in_place=False):
    surveys = {name: survey(name, etcd_healthy=healthy) for name in HOSTS[: len(looks)]}
    return decide(surveys, dict(zip(HOSTS, looks)), asked, in_place)


@pytest.mark.parametrize(
    ("looks", "more", "mode", "backup"),
    [
        ([Look()] * 3, {}, REPLACE, ""),
        ([left(BEGUN, has_data=False), Look(), Look()], {}, REPLACE, "old"),
        ([left(BEGUN), Look(None, True), Look(None, True)], {"healthy": True, "in_place": True}, REPLACE, "old"),
        ([left(SWITCHED), left(SWITCHED), left(BEGUN)], {}, REPLACE, "old"),
        ([left(SWITCHED), left(SWITCHED), left(SWITCHED, "other")], {}, REPLACE, "old"),
        ([left(SWITCHED), left(SWITCHED), left(SWITCHED, has_data=False)], {}, REPLACE, "old"),
        ([left(SWITCHED)], {}, REPLACE, "old"),
        ([left(SWITCHED)] * 3, {"asked": "new"}, REPLACE, "new"),
        ([left(SWITCHED)] * 3, {"in_place": True}, RESUME, "old"),
        ([left(DONE), left(SWITCHED), Look()], {"healthy": True, "in_place": True}, RESUME, "old"),
        ([left(DONE)] * 3, {"healthy": True, "in_place": True}, COMPLETE, "old"),
        ([left(DONE)] * 3, {"in_place": True}, REPLACE, ""),
    ],
)
def test_a_run_goes_on_from_what_the_hosts_remember(looks, more, mode, backup):
    decision = decided(looks, **more)

    assert (decision.mode, decision.backup) == (mode, backup)
    assert (decision.attempt == "first") == (mode != REPLACE)


def test_a_host_that_only_signs_is_empty():
    surveys = {name: survey(name, {"cfssl": {}}) for name in HOSTS}
    assert decide(surveys, dict.fromkeys(HOSTS, Look()), "", False).mode == REPLACE


@pytest.mark.parametrize(
    ("looks", "more", "cause"),
    [
        ([Look(None, True), Look(), Look()], {}, "a cluster on cp1 already"),
        ([left(DONE)] * 3, {}, "restore_in_place"),
        ([Look(None, True)] * 3, {"healthy": True, "in_place": True}, "has its quorum"),
        ([left(DONE)] * 3, {"healthy": True, "in_place": True, "asked": "new"}, "has its quorum"),
    ],
)
def test_no_state_is_given_up_unasked(looks, more, cause):
    with pytest.raises(Failure, match=cause):
        decided(looks, **more)


def test_format_1_of_a_hosts_progress_is_read(monkeypatch):
    monkeypatch.setattr(progress, "UNFINISHED", str(Path(__file__).parent / "samples/restoring-format-1.json"))

    assert progress.look("/nowhere").progress == Progress(
        "20260301T020000123Z-5f3a9c1e", "5f3a9c1e5f3a9c1e", {"cp1": MEMBERS["cp1"]}, SWITCHED
    )


def test_restoring_a_backup_twice_repeats_no_revision():
    first, a_minute_later = (4711 + revision_bump(4711, now) for now in (1.8e9, 1.8e9 + 60))

    assert first + 10**7 < a_minute_later < 2**53
    assert revision_bump(first, now=1e9) == 10**9


def test_a_misfit_is_named_with_the_backups_values():
    contents = Contents(None, SETTINGS.shared(), {"etcd": "3.5.16"}, {})
    planned = {**SETTINGS.shared(), "kube_version": "1.35.0", "kube_pod_cidrs": "10.9.0.0/16", "kube_network": "none"}
    fitting, misfitting = Problems(), Problems()

    fitness.check_settings(contents, {**SETTINGS.shared(), "kube_version": "1.34.9"}, version("3.5.33"), [], fitting)
    fitness.check_settings(contents, planned, version("3.6.1"), ["kube_network"], misfitting)

    assert fitting.found == []
    saved = (SETTINGS.shared()["kube_pod_cidrs"], "1.34.3", "3.5.16")
    assert len(misfitting.found) == len(saved)
    assert all(value in problem for value, problem in zip(saved, misfitting.found))


@pytest.mark.parametrize(
    ("held", "foreign"),
    [
        (Holdings(), ""),
        (SAVED, ""),
        (Holdings({"ca.crt": "x", "encryption.json": "saved"}, {"ca": ["second"]}, 4, lineage=["first"]), ""),
        (Holdings({}, {"ca": ["other"]}), "ca.crt"),
        (Holdings({"sa.key": "other"}, {"ca": ["first"]}), "sa.key"),
        (Holdings({"encryption.json": "other"}, {"ca": ["second"]}, 4, lineage=["first"]), "encryption.json"),
    ],
)
def test_only_the_backups_own_cluster_is_restored_over(held, foreign):
    problems, surveys = Problems(), {"cp1": survey("cp1", pki=held)}

    fitness.check_secrets(SAVED, surveys, problems)

    assert [problem.split()[3] for problem in problems.found] == ([foreign] if foreign else [])
    assert fitness.as_restored(SAVED, surveys)["cp1"].pki == (held if held.serial else SAVED)
    assert "reset" not in str(problems.found)


def test_a_key_that_was_added_since_the_backup_stays_and_reaches_an_empty_control_plane():
    saved = replace(SAVED, encryption_keys=["one"])
    grown = replace(SAVED, digests={**SAVED.digests, "encryption.json": "grown"}, encryption_keys=["two", "one"])
    problems, surveys = Problems(), {"cp1": survey("cp1"), "cp2": survey("cp2", pki=grown)}

    fitness.check_secrets(saved, surveys, problems)

    assert (problems.found, fitness.keeps_encryption_config(saved, surveys)) == ([], True)
    foreseen = fitness.as_restored(saved, surveys)
    assert lead.choose(SETTINGS, foreseen, HOSTS) == "cp2"
    assert lead.lacking(SETTINGS, foreseen, "cp2") == ["cp1"]


@pytest.mark.parametrize(("files", "refusals"), [([], 1), (["/etc/authn.yaml"], 0)])
def test_a_file_that_a_flag_names_must_be_on_the_host_or_in_the_backup(files, refusals):
    named = NamedFile("/etc/authn.yaml", "apiserver_extra_args: authentication-config", fault=MISSING)
    problems, surveys = Problems(), {"cp1": survey("cp1", named_files=[named])}

    flag_files.check(fitness.as_restored(SAVED, surveys, files), HOSTS, problems)

    assert len(problems.found) == refusals
    assert all("/etc/authn.yaml does not exist, and the backup has no copy" in line for line in problems.found)


def test_a_backup_takes_healthy_members_the_latest_secrets_and_what_runs():
    surveys = {
        "cp1": survey("cp1", RUNNING, pki=SAVED),
        "cp2": survey("cp2", RUNNING, pki=replace(SAVED, serial=1), etcd_healthy=True),
        "cp3": survey("cp3", RUNNING, pki=Holdings(serial=2), etcd_healthy=True),
    }

    chosen = origin.choose(HOSTS, [], surveys)

    assert (list(chosen.members), chosen.control_plane) == (["cp2", "cp3"], "cp2")
    assert (chosen.settings["kube_version"], chosen.sandbox_images) == ("1.33.5", ["pause:3"])
    with pytest.raises(Failure, match="part of a quorum"):
        origin.choose(HOSTS, [], {"cp1": surveys["cp1"]})


@pytest.mark.parametrize(
    ("name", "managed", "spec", "in_place", "fate"),
    [
        ("living", True, {}, True, "keep"),
        ("empty", True, {}, False, "renew"),
        ("empty", True, {"providerID": "cloud://1"}, False, "remove"),
        ("gone", True, {}, True, "remove"),
        ("joined", False, {}, True, "keep"),
        ("joined", False, {}, False, "remove"),
    ],
)
def test_the_fate_of_a_node(name, managed, spec, in_place, fate):
    node = {"metadata": {"name": name, "annotations": {stale_nodes.ANNOTATION: "{}"} if managed else {}}, "spec": spec}

    assert stale_nodes.fate(node, stale_nodes.Roster(None, ["living"], ["empty"], in_place)) == fate


def test_the_filled_registry_is_asked_first_for_every_other():
    registries = [Registry(host="docker.io", mirror=["old.example"]), Registry(host="new.example", plain_http=True)]

    written = {file.path.split("/")[-2]: file.content for file in registry_files(registries, "new.example")}

    assert 0 < written["docker.io"].find("http://new.example") < written["docker.io"].find("https://old.example")
    assert '[host."http://new.example"]' in written["_default"]
    assert "[host." not in written["new.example"]


def test_a_running_member_with_a_damaged_key_is_not_taken_for_a_lost_one():
    stopped = survey("cp1", {"etcd": {}}, etcd_credential_fault="server.key is damaged")
    running = replace(stopped, facts=replace(stopped.facts, listening=[2379]))
    looks = {"cp1": Look(None, True)}
    assert decide({"cp1": stopped}, looks, "", in_place=True).mode == REPLACE
    with pytest.raises(Failure, match=r"etcd runs on cp1, .* server\.key is damaged"):
        decide({"cp1": running}, looks, "", in_place=True)
