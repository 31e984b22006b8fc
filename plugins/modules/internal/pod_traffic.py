from __future__ import annotations

DOCUMENTATION = """
module: pod_traffic
short_description: Check that pod traffic passes between a node and others
description:
  - Runs on a node. Fails if a route cannot be set, or if packets with pod addresses get no answer.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Check that pod traffic passes between the nodes
  boatyard.kube.internal.pod_traffic:
    plan: pod_traffic
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._nodes.pod_traffic import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
