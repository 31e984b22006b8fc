from __future__ import annotations

DOCUMENTATION = """
module: addons
short_description: Apply a cluster's addons, and prune those that have left
description:
  - Applies CoreDNS and the user's addons server-side, and keeps a list of them in the cluster. Runs on a control plane.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Apply the addons
  boatyard.kube.internal.addons:
    plan: addons
"""

RETURN = """
actions:
  description: The objects that were created, updated and deleted.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, Call, run_module
from ...module_utils._addons.addons import Addons, converge
from ...module_utils._base import codec
from ...module_utils._host.files import Changes

ARGUMENT_SPEC = PLANNED_SPEC


def work(call: Call) -> dict[str, Any]:
    changes = Changes(call.check_mode)
    converge(codec.loads(Addons, call.params["spec"]), changes, call.warn)
    return changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
