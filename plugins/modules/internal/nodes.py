from __future__ import annotations

DOCUMENTATION = """
module: nodes
short_description: Keep the Node objects in step with the inventory
description:
  - Waits for the play's nodes, and sets their labels and taints. Runs on a control plane.
  - Keeps a RuntimeClass for each runtime handler that a Node's label names.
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

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._nodes.nodes import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
