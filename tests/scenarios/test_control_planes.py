"""Three control planes that also run workloads, founded together."""

import json
import re

from tests import lab

from .cluster import (
    bootstrap,
    etcd_members,
    get,
    invocations,
    journals,
    killed,
    kubectl,
    play,
    ready_nodes,
    restarted_beside_leaders,
    sudo,
)

HOSTS = ["cp1", "cp2", "cp3"]


def test_a_founding_in_batches_is_refused(tmp_path):
    plays = [{"hosts": "kube_control_plane", "serial": 1, "become": True, "roles": ["boatyard.kube.preflight"]}]
    (tmp_path / "play.yml").write_text(json.dumps(plays))
    assert "etcd is founded with all its members" in play(str(tmp_path / "play.yml"), check=False).output


def test_a_founding_that_is_killed_is_finished_by_a_rerun_and_no_secret_is_shown():
    (lab.INVENTORY / "50-control-planes.yml").write_text(json.dumps({"kube_node": {"hosts": dict.fromkeys(HOSTS)}}))
    # One at a time, so that the first member has data and the others have none.
    verbose = ("--diff", "-vvv")
    output = killed("boatyard.kube.bootstrap", "Run etcd where", "^changed", arguments=(*verbose, "--forks=1"))
    output += bootstrap(*verbose).output
    assert ready_nodes() == sorted(etcd_members()) == HOSTS
    assert [node["spec"].get("taints") for node in get("nodes")["items"]] == [None] * 3
    output += journals(HOSTS)
    assert "PRIVATE KEY" not in output
    assert sudo("cp1", "grep", '"secret"', "/etc/kubernetes/pki/encryption.json").split('"')[3] not in output


def test_a_secret_reads_the_same_through_each():
    kubectl("create", "secret", "generic", "shared", "--from-literal=word=same")
    for host in HOSTS:
        assert get("secret", "shared", host=host)["data"] == {"word": "c2FtZQ=="}


def test_a_rollout_stops_at_the_first_failure():
    before = invocations(HOSTS)
    run = bootstrap(check=False, etcd_extra_args={"no-such-flag": 1})
    assert "flag provided but not defined: -no-such-flag" in run.output
    assert "It is running again on its previous files" in run.output
    first, second = re.findall(r"fatal: .*the rollout stopped at (cp\d)", run.output)
    assert restarted_beside_leaders(before) == {(first, "etcd")} == {(second, "etcd")}
