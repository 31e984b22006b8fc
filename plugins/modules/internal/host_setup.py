from __future__ import annotations

DOCUMENTATION = """
module: host_setup
short_description: Prepare the operating system for Kubernetes
description:
  - Sets up packages, users, kernel modules, sysctls, swap, the firewall, NetworkManager and SELinux labels.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Prepare the host
  boatyard.kube.internal.host_setup:
    plan: host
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
from ...module_utils._host.setup import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
