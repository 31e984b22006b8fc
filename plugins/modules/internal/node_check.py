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

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, Call, run_module
from ...module_utils._base import codec
from ...module_utils._host.files import Changes
from ...module_utils._nodes.node_check import NodeCheck, converge

ARGUMENT_SPEC = PLANNED_SPEC


def work(call: Call) -> dict[str, Any]:
    changes = Changes(call.check_mode)
    converge(codec.loads(NodeCheck, call.params["spec"]), changes, call.warn)
    return changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
