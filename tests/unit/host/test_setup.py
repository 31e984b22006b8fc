"""The RHEL family cannot be had in the lab. Here its commands are recorded, not run."""

import subprocess

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host import commands, kernel, packages, selinux, setup
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._userdata.script import EXTRA_MODULES_PACKAGE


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


@pytest.mark.parametrize(
    ("release", "package"),
    [
        ("6.12.0-55.9.1.el10_0.x86_64", "kernel-modules-extra-6.12.0-55.9.1.el10_0.x86_64"),
        ("6.12.0-55.el10.aarch64+64k", "kernel-64k-modules-extra-6.12.0-55.el10.aarch64"),
        ("5.14.0-570.el9.x86_64+rt", "kernel-rt-modules-extra-5.14.0-570.el9.x86_64"),
        ("6.12.0-1.23.3.el10uek.x86_64", "kernel-uek-modules-extra-6.12.0-1.23.3.el10uek.x86_64"),
    ],
)
def test_the_role_and_the_userdata_name_the_package_of_the_running_kernel(release, package):
    script = f"uname() {{ echo {release}; }}; {EXTRA_MODULES_PACKAGE}"
    printed = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
    assert kernel.extra_modules_package(release) == printed.strip() == package


@pytest.mark.parametrize(("failing", "remedy"), [({"dnf"}, "run `dnf upgrade`, reboot"), (set(), "`dnf provides")])
def test_a_module_that_cannot_be_had_comes_with_the_remedy(monkeypatch, failing, remedy):
    def attempt(*argv, **_):
        return subprocess.CompletedProcess(argv, int(argv[0] in {"rpm", "modinfo", *failing}), "", "No match")

    monkeypatch.setattr(commands, "attempt", attempt)
    with pytest.raises(Failure, match=f"lacks no_such_module.*{remedy}"):
        setup.install_extra_modules(["no_such_module"], {}, Changes(False))


def test_apt_knows_virtual_and_qualified_names(monkeypatch):
    listing = "installed mawk mawk:amd64 awk (= 1), nawk\nconfig-files gone gone:amd64 \n"
    monkeypatch.setattr(commands, "run", lambda *_, **__: listing)
    changes = Changes(True)
    packages.ensure("apt", ["awk", "mawk:amd64", "gone"], {}, changes)
    assert changes.actions == ["install packages gone"]
