from __future__ import annotations

DOCUMENTATION = """
module: joining
short_description: Let nodes join by themselves, or stop that
description:
  - Follows the C(joining_*) variables. Runs on a control plane.
  - Manages the rights of bootstrap tokens, C(cluster-info), and the timer that approves kubelets' serving certificates.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Turn joining on or off
  boatyard.kube.internal.joining:
    plan: joining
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
from ...module_utils._joining.joining import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
