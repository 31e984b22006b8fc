from __future__ import annotations

DOCUMENTATION = """
module: encapsulation
short_description: Choose, keep and switch the encapsulation of the routed network
description:
  - Runs on a control plane. Undoes a switch after which a node no longer answers.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Choose or switch the encapsulation
  boatyard.kube.internal.encapsulation:
    plan: encapsulation
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._nodes.encapsulation import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
