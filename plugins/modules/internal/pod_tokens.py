from __future__ import annotations

DOCUMENTATION = """
module: pod_tokens
short_description: Wait until no pod of a node has a token that a retiring key signed
description:
  - Reads the projected volumes on the node, and restarts the kubelet if it keeps old tokens there.
options:
  retiring:
    description: The ids of the retiring keys, as M(boatyard.kube.internal.pki_rotation) returns them.
    type: list
    elements: str
    required: true
  grace:
    description: Seconds that programs get to read a new token.
    type: int
    default: 60
  timeout:
    description: Seconds to wait for the kubelet.
    type: int
    default: 600
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.rolling_restart
"""

EXAMPLES = """
- name: Wait until no pod has a token of this key
  boatyard.kube.internal.pod_tokens:
    retiring: [q3Vn0yJm8TfC1sXkPz7aLwR5dHbE2uGiN6oY4cKe9tA]
    grace: 5
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import PLAN_OPTION, ROLLING_RESTART_OPTION, run_module
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._pki.rotation.tokens import await_mounted

ARGUMENT_SPEC = {
    **PLAN_OPTION,
    **ROLLING_RESTART_OPTION,
    "retiring": {"type": "list", "elements": "str", "required": True},
    "grace": {"type": "int", "default": 60},
    "timeout": {"type": "int", "default": 600},
}


def work(call: ModuleCall) -> dict[str, Any]:
    params, changes = call.params, call.changes
    done = await_mounted(params["retiring"], params["grace"], params["timeout"], changes, params["in_turn"])
    return changes.result() if done else changes.result(needs_turn=True)


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
