from __future__ import annotations

DOCUMENTATION = """
module: artifacts
short_description: Install the release files that a host needs
description:
  - Downloads binaries into versioned folders, verifies them, and checks that each accepts its flags.
  - Touches no service.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Fetch the binaries
  boatyard.kube.internal.artifacts:
    plan: downloads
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
from ...module_utils._host.artifacts import run

ARGUMENT_SPEC = PLANNED_SPEC


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
