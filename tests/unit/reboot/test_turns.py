"""What a host's turn consists of, also after an interruption, and what keeps a run from starting."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.filter.hosts_for import hosts_for
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import HostState, Member
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.drain import CORDONED
from ansible_collections.boatyard.kube.plugins.module_utils._nodes.nodes import Node
from ansible_collections.boatyard.kube.plugins.module_utils._operations.reboot import decision, host, progress
from ansible_collections.boatyard.kube.plugins.module_utils._operations.reboot.options import RebootOptions
from ansible_collections.boatyard.kube.plugins.module_utils._operations.status.inspection import Inspection, Unit

ALWAYS, IF_NEEDED = RebootOptions(), RebootOptions(only_if_needed=True)
SOUND = Unit(releases={"kubernetes": "1.34.3"})


def reading(stage="", boot_id="old", age=60, **more):
    return host.Reading("now", 10**6, progress.Progress(1, stage, boot_id, 10**6 - age) if stage else None, **more)


@pytest.mark.parametrize(
    ("found", "always", "if_needed"),
    [
        (reading(), "whole", "not needed"),
        (reading(reasons=["a kernel"]), "whole", "whole"),
        (reading(updates=["libc6"]), "whole", "whole"),
        (reading("draining", "now"), "whole", "whole"),
        # Someone else has rebooted it, before its tasks and its updates.
        (reading("draining"), "whole", "whole"),
        (reading("rebooting", "now"), "whole", "whole"),
        (reading("rebooting"), "after", "after"),
        (reading("rebooting", age=10**5), "whole", "whole"),
        (reading("uncordoning"), "last", "last"),
        (reading("uncordoning", "now"), "whole", "last"),
        (reading("done"), "done earlier", "done earlier"),
        (reading("done", "now"), "whole", "not needed"),
        (reading("done", age=10**5), "whole", "not needed"),
        (reading("done", updates=["libc6"]), "whole", "whole"),
    ],
)
def test_the_course_of_a_turn(found, always, if_needed):
    assert (decision.course(found, ALWAYS), decision.course(found, IF_NEEDED)) == (always, if_needed)
    assert decision.course(found, RebootOptions(resume=False)) == "whole"


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "STATE", str(tmp_path))
    return tmp_path


def test_the_stored_format_opens_and_keeps_the_boot_id_from_before_the_reboot(state):
    shutil.copy(Path(__file__).with_name("reboot-format-1.json"), state / "reboot.json")
    stored = progress.Progress(1, "rebooting", "6f1d2c0e-5a47-4b1e-9d53-0c8f7e2a9b14", 1798761600.5)
    assert progress.load() == stored
    for stage in (progress.UNCORDONING, progress.DONE):
        progress.save(stage)
        assert replace(progress.load(), time=stored.time) == replace(stored, stage=stage)
    progress.save(progress.DRAINING)
    assert progress.load().boot_id == progress.boot_id() != ""


def test_a_host_that_kept_its_boot_id_has_not_rebooted(state):
    request = host.Request("apt")
    host.leave(request, Changes(True), print)
    assert progress.load() is None
    host.leave(request, Changes(False), print)
    with pytest.raises(Failure, match="has not rebooted"):
        host.await_health(request, Changes(False), print)


def node(name, ready="True", cordoned=False):
    return {
        "metadata": {"name": name, "annotations": {CORDONED: "true"} if cordoned else {}},
        "spec": {"unschedulable": cordoned},
        "status": {"conditions": [{"type": "Ready", "status": ready, "message": "it is down"}]},
    }


def refusal(options=ALWAYS, found=None, units=None, nodes=None, control_plane=None, inspected=None, **turn):
    """Of a run with the worker w, and with the control plane cp if that is given a reading."""

    def one(name, found, inspection, **turn):
        member = Member(name, [], "", [], name == "cp", False, Node(name), True, "", "", 0)
        its_turn = found and decision.Turn(decision.course(found, options), found, **turn)
        return decision.Host(HostState(member=member), inspection, its_turn)

    listing = Inspection({"kube-apiserver": SOUND, "kubelet": SOUND}, nodes=nodes or [node("cp"), node("w")])
    hosts = {
        "cp": one("cp", control_plane, replace(listing, **inspected or {})),
        "w": one("w", found or reading(), Inspection({"kubelet": SOUND, **(units or {})}), **turn),
    }
    try:
        decision.check(hosts, options)
    except InvalidInput as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("given", "words", "is_about_health"),
    [
        ({"is_controller": True}, "w: Ansible runs on it", False),
        ({"problems": ["reboot_batch: no"]}, "w: reboot_batch: no", False),
        ({"units": {"etcd": SOUND}}, "w: it runs etcd, which its groups do not call for", False),
        ({"units": {"kubelet": Unit()}}, "w: it is not built", False),
        ({"units": {"kube-proxy": Unit(unfinished=True)}}, "w: a run did not finish with kube-proxy", False),
        ({"found": reading(half_installed=["libc6"])}, "w: libc6 is half installed", False),
        ({"nodes": [node("cp"), node("w", cordoned=True)]}, "w: its node is still cordoned by an upgrade", False),
        ({"control_plane": reading(obstacles=["it is the only one"])}, "cp: it is the only one", False),
        ({"units": {"kube-proxy": Unit("is stopped")}}, "w: kube-proxy is stopped", True),
        ({"nodes": [node("cp"), node("w", "False")]}, "w: its node is not Ready: it is down", True),
        ({"nodes": [node("cp")]}, "w: there is no node w", True),
        ({"nodes": [node("cp", cordoned=True), node("w")]}, "cp: its node is cordoned by another run", True),
        ({"inspected": {"node_problems": ["DNS fails"]}}, "cp: DNS fails", True),
    ],
)
def test_what_is_refused(given, words, is_about_health):
    assert refusal() == ""
    assert words in refusal(**given)
    assert (refusal(RebootOptions(ignore_health=True), **given) == "") == is_about_health


def test_nothing_is_refused_where_nothing_is_to_be_done():
    assert refusal(IF_NEEDED, units={"kube-proxy": Unit("is stopped")}, is_controller=True) == ""


def test_an_update_may_finish_a_half_installed_package():
    assert refusal(found=reading(half_installed=["libc6"], updates=["libc6"])) == ""


def test_what_an_interrupted_turn_causes_does_not_keep_the_next_run_from_finishing_it():
    given = {
        "units": {"kubelet": replace(SOUND, trouble="is stopped")},
        "nodes": [node("cp"), node("w", "False", cordoned=True)],
        "control_plane": reading(obstacles=["it would lose its quorum"]),
        "inspected": {"node_problems": ["DNS fails"]},
    }
    assert "5 problems" in refusal(**given)
    assert refusal(found=reading("rebooting"), **{**given, "control_plane": reading("done")}) == ""


def test_control_planes_do_not_go_before_a_worker_whose_turn_has_failed():
    given = {"found": reading("rebooting"), "control_plane": reading()}
    assert "w: its turn is unfinished, and control planes or etcd hosts would go first" in refusal(**given)
    assert refusal(RebootOptions(ignore_health=True), **given) == ""


def test_a_host_that_cannot_ask_for_renewals_may_reboot():
    assert refusal(units={"boatyard-renewal": Unit("waits for https://192.0.2.1:6443")}) == ""


def test_an_interrupted_host_goes_first_among_its_kind():
    groups = {"kube_control_plane": ["cp1", "cp2"], "etcd": ["e1"], "kube_node": ["cp2", "w1", "w2"]}
    groups["boatyard_unfinished_reboot"] = ["cp2", "w2"]
    assert hosts_for(groups, "rebooted_singly") == "cp2,etcd,kube_control_plane"
    assert hosts_for(groups, "rebooted_in_batches") == "w2,kube_control_plane,kube_node,!etcd,!kube_control_plane"
