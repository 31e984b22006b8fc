from __future__ import annotations

DOCUMENTATION = """
module: prune_releases
short_description: Remove old releases from a host
description:
  - For each part under C(/opt/boatyard), keeps the present release, the one before, and any that is still in use.
options:
  present:
    description: The folders that the host's plan uses. Set by the controller.
    type: list
    elements: str
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Remove old releases
  boatyard.kube.internal.prune_releases:
"""

RETURN = """
actions:
  description: What was removed.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import run_module
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._operations.upgrade.old_releases import prune

ARGUMENT_SPEC = {"present": {"type": "list", "elements": "str"}}


def work(call: ModuleCall) -> dict[str, Any]:
    prune(call.params["present"], call.changes)
    return call.changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
