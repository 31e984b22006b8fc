"""Three control planes that also run workloads, founded together, and the rotation of their CAs."""

import pytest

from tests.leaks import assert_hidden

from . import rotation
from .cluster import control_plane_secrets, etcd_members, get, journals, kubectl, ready_nodes
from .playbooks import bootstrap, play
from .rotation import CONSENT, HOSTS, ROTATE


def test_they_found_one_cluster_and_no_secret_is_shown():
    rotation.boot_hosts()
    output = bootstrap("--diff", "-vvv").output
    assert ready_nodes() == sorted(etcd_members()) == HOSTS
    assert [node["spec"].get("taints") for node in get("nodes")["items"]] == [None] * 3
    assert_hidden(output + journals(HOSTS), *control_plane_secrets())


def test_a_secret_reads_the_same_through_each():
    kubectl("create", "secret", "generic", "shared", "--from-literal=word=same")
    for host in HOSTS:
        assert get("secret", "shared", host=host)["data"] == {"word": "c2FtZQ=="}


@pytest.fixture(scope="module")
def before():
    return rotation.start_clients()


def test_a_rotation_ends_and_shows_no_key(before):
    old_secrets = control_plane_secrets()
    output = play(ROTATE, "-vvv", "--diff", **CONSENT).output
    assert rotation.phase() == "done"
    assert_hidden(output + journals(HOSTS), *old_secrets, *control_plane_secrets())


def test_the_old_credentials_are_refused(before):
    rotation.assert_old_credentials_refused(before)


def test_nothing_old_is_left(before):
    rotation.assert_nothing_old_left(before)


def test_the_cluster_works_on_the_new_ones():
    rotation.assert_works()
