from __future__ import annotations

DOCUMENTATION = """
module: upgrade_snapshot
short_description: Keep a verified snapshot of this etcd member from before an upgrade
description:
  - Does nothing unless M(boatyard.kube.internal.upgrade_check) found that etcd or the API server is to be upgraded.
options:
  label:
    description: The versions in the snapshot's name. Set by the controller.
    type: str
  keep:
    description: How many snapshots stay. Set by the controller, from C(upgrade_snapshots).
    type: int
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Check the upgrade
  ansible.builtin.import_role: {name: boatyard.kube.upgrade}

- name: Take a snapshot of etcd
  boatyard.kube.internal.upgrade_snapshot:
"""

RETURN = """
snapshot:
  description: The path of the snapshot.
  returned: when one is needed
  type: str
"""

from typing import Any

from ...module_utils._adapter import run_module
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._operations.upgrade import snapshot

ARGUMENT_SPEC = {"label": {"type": "str"}, "keep": {"type": "int"}}


def work(call: ModuleCall) -> dict[str, Any]:
    path = snapshot.keep(call.params["label"], call.params["keep"], call.changes)
    return call.changes.result(snapshot=path)


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
