"""Several steps in one call, the tags that choose among them, and the summary after them."""

from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import steps, summary, tags
from ansible_collections.boatyard.kube.plugins.module_utils._host.module_call import ModuleCall
from hypothesis import given
from hypothesis import strategies as st

from tests.collection import ROOT


def work(call):
    kind = call.params["kind"]
    if kind in ("changes", "fails"):
        call.changes.note(call.params["name"])
    if kind == "fails":
        raise Failure("it broke", **call.changes.result())
    return call.changes.result(**({"needs_turn": True} if kind == "waits" else {}))


@given(st.lists(st.sampled_from(["rests", "changes", "waits", "fails"]), max_size=6))
def test_steps_run_up_to_the_first_that_fails_or_waits_and_no_change_goes_unreported(kinds):
    stop = next((place for place, kind in enumerate(kinds) if kind in ("waits", "fails")), len(kinds))
    listed = [(work, {"kind": kind, "name": str(place)}) for place, kind in enumerate(kinds)]
    try:
        result, ending = steps.run_all(listed, ModuleCall({}, False, True, pytest.fail)), []
    except Failure as failure:
        result, ending = failure.result, ["fails"]
    ending += ["waits"] if result.get("needs_turn") else []
    done = [str(place) for place, kind in enumerate(kinds[: stop + 1]) if kind in ("changes", "fails")]
    assert (result["steps_done"], ending) == (stop, kinds[stop : stop + 1])
    assert (result["actions"], result["changed"], len(result.get("diff", []))) == (done, bool(done), len(done))


@pytest.mark.parametrize(
    ("run_tags", "chosen"),
    [
        (["all"], list(tags.TAGS)),
        (["addons"], ["addons"]),
        (["nodes", "control_plane"], ["control_plane", "nodes"]),
        (["kubernetes"], list(tags.TAGS)),
    ],
)
def test_a_tag_of_an_importing_playbook_chooses_everything(run_tags, chosen):
    assert [tag for tag in tags.TAGS if tags.is_chosen(tag, run_tags)] == chosen


def test_tags_are_refused_where_they_are_not_safe():
    tags.check(["addons"], ["other"], ["kubelet"])
    tags.check(["all"], [], [])
    with pytest.raises(InvalidInput, match="needs a cluster that is built"):
        tags.check(["addons"], [], ["etcd"])
    with pytest.raises(InvalidInput, match=r"--tags control_plane,nodes,kubeconfig$"):
        tags.check(["all"], ["addons"], ["kubelet"])


WHOLE = summary.Run("cp", failed=[], is_limited=False, parts=list(tags.TAGS), check_mode=False)


def lines(inventory, run=WHOLE, **variables):
    inventory.add("a-worker", variables)
    context = inventory.add("cp", {"kube_version": "1.34.3", **variables})
    return summary.lines(replace(context, play_hosts=lambda: ["a-worker", "cp"]), run)


def test_the_summary_names_the_cluster_and_a_command_that_can_be_pasted(inventory, tmp_path):
    copy = tmp_path / "my admin.conf"
    copy.touch()
    assert lines(inventory, kube_admin_kubeconfig=str(copy)) == [
        "Kubernetes 1.34.3 is running, and its nodes are Ready.",
        "Nodes: cp (control plane), a-worker",
        "API: https://192.0.2.2:6443",
        f"Kubeconfig: {copy}",
        f"Next: kubectl --kubeconfig '{copy}' get nodes",
    ]


@pytest.mark.parametrize(
    ("run", "variables", "said"),
    [
        (replace(WHOLE, failed=["b"]), {}, "the run failed on b"),
        (replace(WHOLE, check_mode=True), {}, "nothing has changed"),
        (replace(WHOLE, parts=["addons"]), {}, "only the tasks tagged addons"),
        (WHOLE, {"kube_network": "none"}, "only with a pod network of your own"),
    ],
)
def test_the_summary_claims_no_more_than_the_run_has_checked(inventory, run, variables, said):
    headline = lines(inventory, run, **variables)[0]
    assert said in headline
    assert "nodes are Ready." not in headline


def test_the_manual_explains_every_tag():
    page = (ROOT / "docs/reference/playbooks.md").read_text()
    assert [tag for tag in tags.TAGS if f"| `{tag}` |" not in page] == []
