"""One of three control planes has a changed key, is cut off, and then has a corrupt WAL."""

import re

import pytest

from tests import lab

from .cluster import (
    ETCD_TLS,
    attempt,
    change_encryption_key,
    etcd_members,
    etcdctl,
    eventually,
    invocations,
    kubectl,
    restarted,
    sudo,
)
from .faults import partitioned
from .host_files import find
from .playbooks import bootstrap, play

pytestmark = pytest.mark.extended

HOSTS = ("cp1", "cp2", "cp3")


@pytest.fixture(scope="module", autouse=True)
def _cluster(drill):
    lab.fresh(*HOSTS)
    drill.origin.fill({})
    drill.write_inventory(addons_coredns_enabled=False)
    bootstrap()
    kubectl("create", "secret", "generic", "till", "--from-literal=code=7391")


def test_the_one_changed_key_is_blamed_and_a_backup_takes_a_good_one():
    put_back = change_encryption_key("cp1")

    assert "cp1 has another encryption.json than cp2, cp3" in bootstrap(check=False).words
    assert "secrets/default/till; the backup has the good copy of cp2" in play("boatyard.kube.backup").words

    put_back()


def test_a_member_that_is_cut_off_is_told_so_and_nobody_is_advised_to_remove_the_others():
    units, members = invocations(HOSTS), etcd_members()
    with partitioned("cp3", "cp1", "cp2"):
        eventually(lambda: attempt("cp3", "sudo", "etcdctl", *ETCD_TLS, "--command-timeout=2s", "get", "a").returncode)
        eventually(lambda: etcdctl("cp1", "get", "a") == "")
        run = bootstrap("--limit", "cp3", check=False, etcd_verbosity=5)

    assert re.search(r"this etcd member is cut off: cp1 at \S+, cp2 at \S+ have a quorum without it", run.words)
    assert ("remove_node" in run.words, "reset" in run.words) == (False, False)
    assert not any(unit == "etcd" for _, unit in restarted(units))
    assert eventually(lambda: etcd_members("cp3")) == members
    eventually(lambda: kubectl("get", "--raw", "/readyz", host="cp3"))


def test_a_member_with_a_corrupt_wal_is_offered_to_rejoin_and_keeps_its_data():
    before = etcd_members()
    sudo("cp3", "systemctl", "stop", "etcd")
    (wal,) = find("cp3", ["/var/lib/etcd/member/wal"], "-name", "*.wal")
    sudo("cp3", "dd", "if=/dev/urandom", f"of={wal}", "bs=1024", "seek=8", "count=1", "conv=notrunc")

    run = bootstrap("--limit", "cp3", check=False)
    assert (run.ok, "run again with etcd_rejoin=cp3" in run.words) == (False, True)
    bootstrap(etcd_rejoin="cp2,cp3")

    after = etcd_members()
    assert ({name for name in HOSTS if after[name] != before[name]}, len(after)) == ({"cp3"}, 3)
    assert len(find("cp3", ["/var/lib/etcd"], "-path", "*/member.left-*/wal/*.wal")) == 1
    assert "till" in kubectl("get", "secrets", host="cp3")
