"""The RHEL family cannot be had in the lab. Here its commands are recorded, not run."""

import subprocess

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._host import commands, packages, selinux
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes


@pytest.fixture
def calls(monkeypatch):
    made = []

    def attempt(*argv, **_):
        made.append(argv)
        fails = (argv[0] == "rpm" and argv[-1] == "nftables") or ("--add" in argv and "kubelet_exec_t" in argv)
        return subprocess.CompletedProcess(argv, int(fails), "", "")

    monkeypatch.setattr(commands, "attempt", attempt)
    return made


def test_dnf_installs_only_what_is_missing(calls):
    packages.ensure("dnf", ["kmod", "nftables"], {}, Changes(False))
    assert [call for call in calls if call[0] == "dnf"] == [
        ("dnf", "install", "--assumeyes", "--setopt=install_weak_deps=False", "nftables")
    ]


def test_a_label_rule_that_exists_is_modified(calls, monkeypatch, tmp_path):
    monkeypatch.setattr(selinux, "FOLDERS", [str(tmp_path / "kubelet")])
    selinux.label()
    assert [call[2] for call in calls if call[0] == "semanage"] == ["--add", "--add", "--modify"]
    assert calls[-2:] == [("restorecon", str(tmp_path / "kubelet")), ("restorecon", "-R", paths.RELEASES)]


def test_apt_knows_virtual_and_qualified_names(monkeypatch):
    listing = "installed mawk mawk:amd64 awk (= 1), nawk\nconfig-files gone gone:amd64 \n"
    monkeypatch.setattr(commands, "run", lambda *_, **__: listing)
    changes = Changes(True)
    packages.ensure("apt", ["awk", "mawk:amd64", "gone"], {}, changes)
    assert changes.actions == ["install packages gone"]
