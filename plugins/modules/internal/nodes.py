from __future__ import annotations

DOCUMENTATION = """
module: nodes
short_description: Keep the Node objects in step with the inventory
description:
  - Waits for the play's nodes, and sets their labels and taints. Runs on a control plane.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Label and taint the nodes
  boatyard.kube.internal.nodes:
    plan: nodes
"""

RETURN = """
actions:
  description: What was done besides writing files.
  returned: success
  type: list
  elements: str
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, Call, run_module
from ...module_utils._base import codec
from ...module_utils._host.files import Changes
from ...module_utils._nodes.nodes import Nodes, converge

ARGUMENT_SPEC = PLANNED_SPEC


def work(call: Call) -> dict[str, Any]:
    changes = Changes(call.check_mode)
    converge(codec.loads(Nodes, call.params["spec"]), changes)
    return changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
