"""CNI plugins are real files in their folder, and only ours are ever replaced."""

import os
import shutil
from pathlib import Path

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base import paths
from ansible_collections.boatyard.kube.plugins.module_utils._host import cni_plugins
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "RELEASES", str(tmp_path / "releases"))
    for version in ("1", "22"):
        Path(program(version)).parent.mkdir(parents=True)
        Path(program(version)).write_text(f"release {version}")
    (tmp_path / "bin").mkdir()
    return tmp_path / "bin/bridge"


def program(version):
    return f"{paths.RELEASES}/cni/{version}/bin/bridge"


def install(plugin, version, check_mode=False):
    changes = Changes(check_mode)
    cni_plugins.install(str(plugin), program(version), changes)
    return changes.result()["changed"]


def test_the_link_of_an_earlier_release_becomes_a_file_that_needs_no_other_folder(plugin):
    plugin.symlink_to(program("1"))
    assert (install(plugin, "1", check_mode=True), plugin.is_symlink()) == (True, True)
    assert [install(plugin, "1"), install(plugin, "1")] == [True, False]
    shutil.rmtree(paths.RELEASES)
    assert (plugin.read_text(), os.access(plugin, os.X_OK)) == ("release 1", True)


def test_a_copy_follows_the_version_up_and_down(plugin):
    for version in ("1", "22", "1"):
        assert install(plugin, version)
        assert (plugin.read_text(), cni_plugins.is_ours(str(plugin))) == (f"release {version}", True)


def test_the_mark_of_a_copy_is_read_as_it_was_first_stored(plugin):
    shutil.copy(program("1"), plugin)
    Path(paths.RELEASES, "cni/1/copied").mkdir()
    Path(paths.RELEASES, "cni/1/copied/bridge").touch()
    assert cni_plugins.is_ours(str(plugin))


@pytest.mark.parametrize("content", ["their own build", "release 1"])
def test_someone_elses_plugin_stays_even_with_our_bytes(plugin, content):
    plugin.write_text(content)
    assert [install(plugin, "1"), install(plugin, "22"), cni_plugins.is_ours(str(plugin))] == [False] * 3
    assert plugin.read_text() == content


def test_a_copy_that_another_installer_has_overwritten_is_theirs_and_spoils_no_release(plugin):
    install(plugin, "1")
    plugin.write_text("their own build")
    assert (install(plugin, "1"), Path(program("1")).read_text()) == (False, "release 1")
