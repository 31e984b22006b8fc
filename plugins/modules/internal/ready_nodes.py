from __future__ import annotations

DOCUMENTATION = """
module: ready_nodes
short_description: Wait until the nodes work
description:
  - Waits until the play's nodes are Ready and their kubelets have reported since the API servers last changed.
  - Starts a pod on each node whose runtime, kubelet or network has changed. Runs on a control plane.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Wait until the nodes are Ready
  boatyard.kube.internal.ready_nodes:
    plan: ready_nodes
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._nodes.readiness import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
