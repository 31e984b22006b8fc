from __future__ import annotations

DOCUMENTATION = """
module: node_check
short_description: Check that Services and DNS answer on a node
description:
  - Runs on a node. Restarts kube-proxy if its rules are gone, and fails if that does not help.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Check that Services and DNS answer
  boatyard.kube.internal.node_check:
    plan: node_check
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._nodes.node_check import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
