from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import flag_files, preflight
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.variables import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._components.common.context import HostContext
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._pki.shared_files import SharedFiles


class Inventory:
    """Hosts that exist only as facts."""

    def __init__(self):
        self.variables = {"kube_control_plane_hosts": ["cp"]}
        self.host_states, self.settings = {}, {}

    def add(self, name, variables=None, skew=0, pki=None, found_on_host=None, file_fault="", **facts):
        address = Address(f"192.0.2.{len(self.host_states) + 1}", 24, "eth0")
        found = replace(Facts(name, "x86_64", ["debian"], [6, 1], "/usr/bin/python3", [address]), **facts)
        problems = Problems()
        settings = self.settings[name] = read_settings({**self.variables, **(variables or {})}, problems)
        files = [replace(file, fault=file_fault) for file in flag_files.candidates(settings)]
        host_state = preflight.host_state(name, settings, found, skew, problems, files)
        self.host_states[name] = replace(host_state, pki=pki or SharedFiles(), **(found_on_host or {}))
        return HostContext(settings, found, host_state.member, self.host_states.get)

    def check(self, in_play=None):
        return preflight.check_cluster(
            next(iter(self.settings.values())), self.host_states, in_play or self.host_states
        )


@pytest.fixture
def inventory():
    return Inventory()
