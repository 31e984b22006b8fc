from __future__ import annotations

DOCUMENTATION = """
module: reboot_node
short_description: Drain a node for its reboot, or put it back in service
description:
  - Acts on the node of the task's own host. Delegate it to a control plane.
options:
  state:
    description:
      - V(drained) notes the node's workloads, and cordons and drains it.
      - V(ready) waits until the kubelet reports Ready with the host's present boot id, and a pod starts there.
      - V(serving) uncordons the node if a drain cordoned it, and waits until its workloads have their pods again.
    type: str
    choices: [drained, ready, serving]
    required: true
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Read and check the hosts
  ansible.builtin.import_role: {name: boatyard.kube.preflight}

- name: Read the host's boot id
  boatyard.kube.internal.reboot_host:
    stage: read

- name: Wait until the node is Ready
  boatyard.kube.internal.reboot_node:
    state: ready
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
from ...module_utils._operations.reboot import node

ARGUMENT_SPEC = {
    "state": {"type": "str", "choices": list(node.STATES), "required": True},
    "spec": PLANNED_SPEC["spec"],
}


def work(call: ModuleCall) -> dict[str, Any]:
    node.STATES[call.params["state"]](codec.loads(node.Request, call.params["spec"]), call.changes, call.warn)
    return call.changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
