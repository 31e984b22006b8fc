from __future__ import annotations

DOCUMENTATION = """
module: dry_run
short_description: Find the steps of a host that have nothing to do
description:
  - Makes all checks of the playbook C(bootstrap) in one round trip, and changes nothing.
  - That playbook then skips those steps, until a task changes a host.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Read and check the hosts
  ansible.builtin.import_role: {name: boatyard.kube.preflight}

- name: Find the steps that have nothing to do
  boatyard.kube.internal.dry_run:
"""

RETURN = """
settled:
  description: The parts of the plan that would change nothing, and wait for nothing.
  returned: success
  type: list
  elements: str
"""

import json
from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, prefer_python_with, run_module
from ...module_utils._cluster.dry_run import unchanged_steps
from ...module_utils._host.module_call import ModuleCall

ARGUMENT_SPEC = PLANNED_SPEC


def work(call: ModuleCall) -> dict[str, Any]:
    return {"steps": json.dumps(unchanged_steps(json.loads(call.params["spec"]), call.check_mode))}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
