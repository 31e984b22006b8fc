"""What the playbook backup says at its end."""

from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import summary
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.envelope import Contents
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.snapshot import Snapshot
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup.volumes import Volume

ID = "20260301T020000123Z-5f3a9c1e"


def text(backup_id=ID, error=None, volumes=(), gaps=()):
    images = [{"reference": "web:1", "error": error}, {"reference": "db:2", "error": None}]
    export = {"id": backup_id, "name": "backup", "images": images, "total_images": 2, "bytes_transferred": 2048}
    export["completed_images"] = 1 if error else 2
    contents = Contents(Snapshot("", 3 << 20, 812), {}, {}, {})
    return "\n".join(summary.lines(export, "s3://b/p", contents, "cp2", volumes, gaps, "passphrase"))


def test_it_says_what_is_saved_where_and_how_to_restore_it():
    said = text()
    assert said.startswith(f"Backup {ID} is saved.\n")
    for part in ("s3://b/p", "3.0 MiB of etcd at revision 812, taken on cp2", "2 of 2", f"-e restore_backup={ID}"):
        assert part in said


def test_it_names_what_is_not_covered():
    said = text(error="gone", volumes=[Volume("ledger", "shop/ledger")], gaps=["the charts of shop"])
    assert "is saved, but it lacks images" in said
    for part in ("the images web:1\n", "ledger (claim shop/ledger)", "the charts of shop", "backup_passphrase"):
        assert part in said.partition("Not covered:")[2]
    assert "there are none" in text()
    assert "could not be listed" in text(volumes=None)


def test_check_mode_promises_no_backup():
    said = text(backup_id=None)
    assert said.startswith("No backup is made")
    assert ("revision" in said, "restore_backup" in said) == (False, False)


def test_the_store_is_named_as_its_owner_would_look_for_it(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert summary.location({"base_path": "~/b"}, "") == "/home/me/b on the controller"
    assert summary.location({"base_path": "~/b", "storage": {}}, "nas") == "~/b on nas"
    assert summary.location({"base_path": "/p/", "storage": {"s3": {"bucket": "b"}}}, "nas") == "s3://b/p"
