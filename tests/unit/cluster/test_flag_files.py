"""The user's own files that flags name."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import plan
from ansible_collections.boatyard.kube.plugins.module_utils._host import named_files
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._host.named_files import MISSING, NamedFile, fault_of

USER = "nobody"


@pytest.fixture
def folder():
    """Outside the temporary folders, which units do not see."""
    if os.geteuid():
        pytest.skip("acting as another user takes root")
    with tempfile.TemporaryDirectory(dir="/run") as path:
        os.chmod(path, 0o755)
        yield Path(path)


@pytest.mark.parametrize(
    ("variables", "named_by"),
    [
        ({"apiserver_extra_args": {"authentication-config": "/a"}}, "apiserver_extra_args: authentication-config"),
        ({"apiserver_token_auth_file": "/a"}, "apiserver_token_auth_file"),
        ({"scheduler_extra_args": "--config=/a"}, "scheduler_extra_args: config"),
        ({"etcd_extra_args": {"client-crl-file": "/a"}}, "etcd_extra_args: client-crl-file"),
        ({"kubelet_tls_cert_file": "/a"}, "kubelet_tls_cert_file"),
    ],
)
def test_a_missing_file_is_refused_with_its_variable(inventory, variables, named_by):
    inventory.add("cp", variables, file_fault=MISSING)
    with pytest.raises(InvalidInput, match=f"^cp: {named_by}: /a does not exist$"):
        inventory.check()


def test_files_that_the_run_writes_and_those_of_other_hosts_need_not_exist(inventory):
    ours = {
        "scheduler_authentication_kubeconfig": "/etc/kubernetes/scheduler.conf",
        "scheduler_tls_cert_file": "/etc/kubernetes/pki/apiserver.crt",
        "apiserver_extra_args": {"oidc-ca-file": "/etc/kubernetes/pki/ca.crt", "cert-dir": "/a", "v": None},
    }
    inventory.add("cp", ours, file_fault=MISSING)
    inventory.add("node", {"apiserver_token_auth_file": "/a"}, file_fault=MISSING)
    assert inventory.check() == "cp"


def test_the_folders_of_logs_are_planned(inventory):
    logs = {"apiserver_extra_args": {"audit-log-path": "/etc/audit/api.log"}}
    context = inventory.add("cp", {**logs, "etcd_extra_args": {"log-outputs": "stderr,/var/log/etcd/etcd.log"}})
    server, member = (json.loads(plan.STEPS[part](context)["spec"]) for part in ("apiserver", "etcd"))
    assert (server["log_folders"], member["component"]["log_folders"]) == (["/etc/audit"], ["/var/log/etcd"])
    assert "ReadWritePaths=/etc/audit" in server["files"][0]["content"]


def test_a_file_is_judged_with_the_rights_of_its_reader(folder):
    path = folder / "tokens"
    assert fault_of(NamedFile(str(path), "", USER)) == MISSING
    path.touch(0o600)
    for user in (USER, "not-made-yet"):
        assert fault_of(NamedFile(str(path), "", user)) == f"cannot be read by the user {user}"
    assert fault_of(NamedFile(str(path), "")) == ""
    path.chmod(0o644)
    assert fault_of(NamedFile(str(path), "", USER)) == ""


def test_a_log_folder_is_made_and_a_shared_one_is_never_taken_over(folder):
    (folder / "empty").mkdir()
    for name in ("absent", "empty"):
        log = NamedFile(f"{folder}/{name}/audit.log", "", USER, is_log=True)
        assert fault_of(log) == ""
        for changed in (True, False):
            named_files.prepare_log_folder(str(folder / name), USER, changes := Changes(check_mode=False))
            assert changes.result()["changed"] == changed
        assert (folder / name).owner() == USER

    named_files.prepare_log_folder(str(folder), USER, Changes(check_mode=False))
    assert folder.owner() == "root"
    assert "name a folder of its own" in fault_of(NamedFile(f"{folder}/audit.log", "", USER, is_log=True))


def test_a_saved_file_comes_back_as_it_was_and_replaces_none(tmp_path):
    tmp_path.chmod(0o700)
    original, restored = tmp_path / "tokens", tmp_path / "new/tokens"
    original.write_bytes(b"\xff\r\n")
    original.chmod(0o644)
    saved = named_files.save(str(original))

    named_files.put_back(str(restored), saved, Changes(check_mode=False))

    assert (restored.read_bytes(), restored.stat().st_mode & 0o777) == (b"\xff\r\n", 0o640)
    restored.write_text("newer")
    named_files.put_back(str(restored), saved, Changes(check_mode=False))
    assert restored.read_text() == "newer"
    original.write_bytes(bytes(named_files.MAX_SAVED_SIZE + 1))
    with pytest.raises(Failure, match="at most 1 MiB"):
        named_files.save(str(original))
