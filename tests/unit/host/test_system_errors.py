"""What a user reads when the disk is full or rights are lacking."""

import errno
import os

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import explained
from ansible_collections.boatyard.kube.plugins.module_utils._host import files
from ansible_collections.boatyard.kube.plugins.module_utils._operations.backup import snapshot_file


def test_a_full_disk_is_named_with_its_path(tmp_path, monkeypatch):
    (tmp_path / "snapshot").symlink_to("/dev/full")
    monkeypatch.setattr(os, "fchmod", lambda *_: None)
    with pytest.raises(OSError, match="No space left") as raised:
        snapshot_file.write(str(tmp_path / "snapshot"), [bytes(10**5)])
    assert f"'{tmp_path}/snapshot'; free some space" in explained(raised.value)


def test_a_write_that_fails_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "unit").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=f"No space left on device: '{tmp_path}/unit'"):
        files.store(files.File(f"{tmp_path}/unit", "new"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("uid", "hinted"), [(1000, True), (0, False)])
def test_lacking_rights_point_to_become_unless_the_task_has_it(monkeypatch, uid, hinted):
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    message = explained(PermissionError(errno.EACCES, "Permission denied", "/etc/kubernetes"))
    assert ("/etc/kubernetes" in message, "become: true" in message) == (True, hinted)
