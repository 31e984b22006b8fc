"""The roles restore and status with a member's snapshots. The hosts are stand-ins, and the store is the release's."""

import json
from dataclasses import asdict

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._etcd.snapshot_folder import Record, Snapshot

from tests import stats
from tests.integration.releases.test_chosen_versions import BUILT, RELEASED, Hosts

NAME = "20260301T000412Z-cp1"


@pytest.fixture
def hosts(tmp_path):
    made = Hosts(tmp_path)
    made.describe("cp1", **BUILT)
    return made


def test_a_snapshot_needs_a_confirmation_but_no_store_and_no_passphrase(hosts, monkeypatch):
    record = Record(4, 4711, "3.5.16", read_settings({"kube_version": "1.34.3"}, Problems()).shared())
    monkeypatch.setenv("DESCRIBED_SNAPSHOTS", json.dumps([asdict(Snapshot(NAME, record))]))
    given = {"restore_snapshot": " newest ", "restore_in_place": True, "backup_passphrase": "{{ in_the_vault }}"}
    assert f"the snapshot {NAME} loses every change since. Set restore_confirm=true" in hosts.play(
        "restore", ok=False, **given
    )
    assert hosts.installs("cp1") == set()


def test_status_finds_the_last_backup_where_the_playbook_backup_puts_it(hosts):
    (hosts.folder / "host_vars").mkdir()
    store = {"export_images_base_path": str(RELEASED / "store"), "export_images_name": "images"}
    (hosts.folder / "host_vars/localhost.json").write_text(json.dumps(store))
    found = stats.published(hosts.play("status", backup_passphrase="{{ in_the_vault }}"))["cluster_status"]
    assert (found["last_backup"]["id"][:8], found["last_backup"]["progress"]) == ("20261229", "COMPLETED")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({}, "is a file"), ({"backup_storage": {"s3": {"secret_key": "{{ in_the_vault }}"}}}, "is undefined")],
)
def test_a_store_that_cannot_be_read_is_only_a_warning(hosts, variables, cause):
    found = stats.published(hosts.play("status", backup_base_path="hosts", **variables))["cluster_status"]
    assert cause in found["last_backup"]["error"]
    assert [line for line in found["problems"] if "store" in line] == []
