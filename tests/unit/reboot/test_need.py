"""Why a host needs a reboot, and what dnf's answers mean. The RHEL family cannot be had, so those are samples."""

import os
import random
import subprocess

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host import commands, package_updates
from ansible_collections.boatyard.kube.plugins.module_utils._operations.reboot import need

# Each list is one flavour, from the oldest to the newest.
KERNELS = [
    ["6.1.0-9-amd64", "6.1.0-18-amd64", "6.12.9+bpo-amd64", "6.12.43+deb13-amd64", "6.12.43+deb13.1-amd64"],
    ["6.1.0-18-cloud-amd64", "6.12.48+deb13-cloud-amd64"],
    ["6.8.0-45-generic", "6.8.0-100-generic", "6.11.0-9-generic"],
    ["6.8.0-1015-aws"],
    ["5.14.0-70.el9.x86_64", "5.14.0-503.el9.x86_64", "5.14.0-503.14.1.el9_5.x86_64", "5.14.0-570.el9.x86_64"],
    ["5.14.0-503.el9.x86_64+debug", "5.14.0-611.el9.x86_64+debug"],
    ["5.15.0-205.149.5.1.el9uek.x86_64", "5.15.0-300.163.18.el9uek.x86_64"],
]
UPDATES = """\
Last metadata expiration check: 0:00:01 ago on Fri Jan  1 10:00:00 2027.

kernel-core.x86_64                 5.14.0-570.el9                 baseos
python3.11-libs.x86_64             3.11.9-7.el9_5.2               appstream
NetworkManager-config-connectivity-redhat.noarch
                                   1:1.48.10-5.el9_5              baseos
Security: kernel-core-5.14.0-503.el9.x86_64 is the currently running version
"""


@pytest.mark.parametrize("flavour", KERNELS, ids=lambda flavour: flavour[0])
def test_only_the_newest_kernel_of_the_same_flavour_counts(flavour):
    installed = [release for other in KERNELS for release in other] + ["0-rescue-" + "9f" * 16]
    random.Random(1).shuffle(installed)
    assert [need.newer_kernel(running, installed) for running in flavour] == [flavour[-1]] * (len(flavour) - 1) + [""]


@pytest.fixture
def boot(tmp_path, monkeypatch):
    monkeypatch.setattr(need, "BOOT", str(tmp_path))
    monkeypatch.setattr(need, "REQUIRED", str(tmp_path / "required"))
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "h", "6.1.0-9-amd64", "", "x86_64")))
    return tmp_path


def test_each_of_debians_reasons_is_found(boot):
    (boot / "vmlinuz-6.1.0-8-amd64").touch()
    assert need.reasons("apt", {}) == []
    for name in ("vmlinuz-6.1.0-10-amd64", "required", "vmlinuz-6.1.0-9-amd64"):
        (boot / name).touch()
    (boot / "required.pkgs").write_text("libc6\ndbus\nlibc6\n")
    assert need.reasons("apt", {}) == [
        "the kernel 6.1.0-10-amd64 is installed, and 6.1.0-9-amd64 runs",
        f"{boot}/required is there, for dbus, libc6",
        f"{boot}/vmlinuz-6.1.0-9-amd64 was replaced after the boot",
    ]


def answering(monkeypatch, code, stdout="", stderr=""):
    monkeypatch.setattr(commands, "attempt", lambda *argv, **_: subprocess.CompletedProcess(argv, code, stdout, stderr))


def test_a_missing_plugin_of_dnf_is_not_taken_for_an_answer(boot, monkeypatch):
    answering(monkeypatch, 0, "Reboot should not be necessary.\n")
    assert need.reasons("dnf", {}) == []
    answering(monkeypatch, 1, "Updated since boot-up:\n  * glibc\n  * systemd\n\nReboot is required to use them.\n")
    assert need.reasons("dnf", {}) == ["dnf has updated glibc, systemd since the boot"]
    answering(monkeypatch, 1, stderr="No such command: needs-restarting.")
    with pytest.raises(Failure, match=r"dnf-plugins-core.*No such command"):
        need.reasons("dnf", {})


def test_dnfs_updates_are_read_and_its_failure_is_not_an_empty_list(monkeypatch):
    answering(monkeypatch, 100, UPDATES)
    names = ["NetworkManager-config-connectivity-redhat", "kernel-core", "python3.11-libs"]
    assert package_updates.pending("dnf", {}, check_mode=False, warn=pytest.fail) == names
    answering(monkeypatch, 1, stderr="Failed to download metadata for repo 'baseos'")
    with pytest.raises(Failure, match="baseos"):
        package_updates.pending("dnf", {}, check_mode=False, warn=pytest.fail)
