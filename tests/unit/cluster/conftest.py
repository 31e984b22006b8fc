from dataclasses import replace

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Problems
from ansible_collections.boatyard.kube.plugins.module_utils._cluster import flag_files, preflight
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.settings import read_settings
from ansible_collections.boatyard.kube.plugins.module_utils._cluster.site import Site
from ansible_collections.boatyard.kube.plugins.module_utils._host.facts import Address, Facts
from ansible_collections.boatyard.kube.plugins.module_utils._pki.holdings import Holdings


class Inventory:
    """Hosts that exist only as facts."""

    def __init__(self):
        self.variables = {"kube_control_plane_hosts": ["cp"]}
        self.surveys, self.settings = {}, {}

    def add(self, name, variables=None, skew=0, pki=None, found_by_survey=None, file_fault="", **facts):
        address = Address(f"192.0.2.{len(self.surveys) + 1}", 24, "eth0")
        found = replace(Facts(name, "x86_64", ["debian"], [6, 1], "/usr/bin/python3", [address]), **facts)
        problems = Problems()
        settings = self.settings[name] = read_settings({**self.variables, **(variables or {})}, problems)
        files = [replace(file, fault=file_fault) for file in flag_files.candidates(settings)]
        survey = preflight.survey(name, settings, found, skew, problems, files)
        self.surveys[name] = replace(survey, pki=pki or Holdings(), **(found_by_survey or {}))
        return Site(settings, found, survey.member, self.surveys.get)

    def check(self, in_play=None):
        return preflight.check_cluster(next(iter(self.settings.values())), self.surveys, in_play or self.surveys)


@pytest.fixture
def inventory():
    return Inventory()
