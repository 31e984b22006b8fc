from __future__ import annotations

DOCUMENTATION = """
module: upgrade_node
short_description: Drain a node for its upgrade, or put it back in service
description:
  - Acts on the node of the task's own host. Delegate it to a control plane.
options:
  state:
    description:
      - V(drained) cordons and drains the node, if it is about to get a new kubelet, containerd or runc.
      - V(serving) waits until the node is Ready with the planned kubelet, and uncordons it if a drain cordoned it.
    type: str
    choices: [drained, serving]
    required: true
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Read and check the hosts
  ansible.builtin.import_role: {name: boatyard.kube.preflight}

- name: Put the node back in service
  boatyard.kube.internal.upgrade_node:
    state: serving
  delegate_to: "{{ ansible_facts.boatyard_lead }}"
"""

RETURN = """
actions:
  description: What was done.
  returned: unless the task is skipped
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._base import codec
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._operations.upgrade import node

ARGUMENT_SPEC = {
    "state": {"type": "str", "choices": ["drained", "serving"], "required": True},
    "spec": PLANNED_SPEC["spec"],
}


def work(call: ModuleCall) -> dict[str, Any]:
    changes, request = call.changes, codec.loads(node.Request, call.params["spec"])
    if call.params["state"] == "drained":
        node.drain_node(request, changes, call.warn)
    else:
        node.uncordon_node(request, changes)
    return changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
