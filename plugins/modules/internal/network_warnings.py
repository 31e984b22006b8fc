from __future__ import annotations

DOCUMENTATION = """
module: network_warnings
short_description: Warn of what the pod network ignores
description:
  - Runs on a control plane, and changes nothing.
  - Names NetworkPolicy objects that have no effect, and nodes that cannot use VXLAN.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Warn of what the network ignores
  boatyard.kube.internal.network_warnings:
    plan: network_warnings
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._nodes.network_warnings import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
