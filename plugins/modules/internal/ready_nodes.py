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
from ...module_utils._nodes.readiness import Readiness, converge

ARGUMENT_SPEC = PLANNED_SPEC


def work(call: Call) -> dict[str, Any]:
    changes = Changes(call.check_mode)
    converge(codec.loads(Readiness, call.params["spec"]), changes, call.warn)
    return changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
