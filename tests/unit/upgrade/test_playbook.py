"""The playbook and the roles agree with bootstrap and with the code."""

import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.options import argument_spec
from ansible_collections.boatyard.kube.plugins.module_utils._status.report import StatusOptions
from ansible_collections.boatyard.kube.plugins.module_utils._upgrade.options import UpgradeOptions

ROOT = Path(__file__).resolve().parents[3]


def roles_in(path):
    return re.findall(r"_role: \{name: boatyard\.kube\.(\w+)", (ROOT / path).read_text())


def test_upgrade_runs_the_roles_of_bootstrap_in_their_order():
    roles = roles_in("playbooks/upgrade.yml")
    roles.remove("upgrade")
    first = roles.index("upgrade")
    roles[first : first + 2] = roles_in("roles/upgrade/tasks/node.yml")
    assert roles == roles_in("playbooks/bootstrap.yml")


@pytest.mark.parametrize(("role", "options"), [("upgrade", UpgradeOptions), ("status", StatusOptions)])
def test_a_roles_spec_and_defaults_are_those_of_the_code(role, options):
    spec, folder = argument_spec(options, f"{role}_"), ROOT / "roles" / role
    assert yaml.safe_load((folder / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"] == spec
    defaults = yaml.safe_load((folder / "defaults/main.yml").read_text())
    assert defaults == {name: option["default"] for name, option in spec.items()}
