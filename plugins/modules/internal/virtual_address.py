from __future__ import annotations

DOCUMENTATION = """
module: virtual_address
short_description: Wait until the API answers on its virtual address
description:
  - Waits until exactly one host holds C(kube_api_vip), and the API answers there with a certificate for it.
  - Runs on a control plane, and changes nothing. Without that variable, and in check mode, it does nothing.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Wait until the API answers on its virtual address
  boatyard.kube.internal.virtual_address:
    plan: virtual_address
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._nodes.virtual_address import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
