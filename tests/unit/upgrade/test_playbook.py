"""The playbook agrees with bootstrap."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def roles_in(path):
    return re.findall(r"_role: \{name: boatyard\.kube\.(\w+)", (ROOT / path).read_text())


def test_upgrade_runs_the_roles_of_bootstrap_in_their_order():
    roles = roles_in("playbooks/upgrade.yml")
    roles[:1] = roles_in("roles/upgrade/tasks/main.yml")
    first = roles.index("upgrade")
    roles[first : first + 2] = roles_in("roles/upgrade/tasks/node.yml")
    # The timer of etcd's snapshots comes after the new version that it records.
    assert roles.pop(-2) == "etcd"
    assert roles == roles_in("playbooks/bootstrap.yml")
