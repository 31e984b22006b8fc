"""What `reset` removes of Cilium. The links are real ones with its names, in a network namespace of the test's own."""

import os
import socket

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._host import commands
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes
from ansible_collections.boatyard.kube.plugins.module_utils._operations import cilium_cleanup

from tests.lab import network

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(cilium_cleanup, "_RUNTIME", f"{tmp_path}{cilium_cleanup._RUNTIME}")
    monkeypatch.setattr(cilium_cleanup, "_FILES", [f"{tmp_path}{path}" for path in cilium_cleanup._FILES])
    with network.new_namespace():
        yield tmp_path


def links():
    return {name for _, name in socket.if_nameindex()}


def remove(check_mode=False):
    changes, warnings = Changes(check_mode), []
    return cilium_cleanup.remove(changes, warnings.append), changes.actions, warnings


def test_only_ciliums_links_and_files_go(root):
    commands.run("ip", "link", "add", "lxcbr0", "type", "bridge")
    theirs = links()
    commands.run("ip", "link", "add", "cilium_host", "type", "veth", "peer", "name", "cilium_net")
    commands.run("ip", "link", "add", "lxc_health", "type", "veth", "peer", "name", "health")
    configs = root / "etc/cni/net.d"
    ours = [root / "run/cilium", configs / "05-cilium.conflist", configs / "10-boatyard.conflist.cilium_bak"]
    for path in [*ours, configs / "20-theirs.conflist.cilium_bak"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    before, foreseen = links(), remove(check_mode=True)
    assert links() == before
    found, _, (warning,) = done = remove()
    assert (done, links(), found) == (foreseen, theirs, list(map(str, ours)))
    assert "reboot" in warning


def test_a_host_without_cilium_hears_nothing_of_it(root):
    assert remove() == ([], [], [])
