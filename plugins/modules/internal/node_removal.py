from __future__ import annotations

DOCUMENTATION = """
module: node_removal
short_description: Do one stage of removing nodes from a cluster
description:
  - A part of the role C(boatyard.kube.remove_node). It runs after M(boatyard.kube.internal.host_state).
options:
  stage:
    description:
      - V(judge) refuses what would break the cluster, and changes nothing.
      - V(drain) evicts the nodes' pods, and V(forget) deletes their Node objects. Both run on RV(lead).
      - V(etcd) removes their etcd members. It runs on RV(etcd_lead).
    type: str
    choices: [judge, drain, etcd, forget]
    required: true
  hosts:
    description: The hosts to remove, as inventory names or as the names of nodes outside the inventory.
    type: raw
  timeout:
    description: Seconds to wait for each node's pods to go.
    type: int
    default: 300
  force:
    description: Evict pods that no controller will bring back.
    type: bool
    default: false
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Find out whether node1 can go
  hosts: kube_control_plane:node1
  become: true
  tasks:
    - name: Read the hosts
      boatyard.kube.internal.host_state:
    - name: Check the removal
      boatyard.kube.internal.node_removal:
        stage: judge
        hosts: [node1]
      run_once: true
"""

RETURN = """
lead:
  description: A control plane that stays and whose API server answers.
  returned: with V(judge)
  type: str
etcd_lead:
  description: A healthy etcd member that stays.
  returned: with V(judge)
  type: str
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._base import codec
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._operations.remove.stages import STAGES, NodeRemoval

ARGUMENT_SPEC = {
    "spec": PLANNED_SPEC["spec"],
    "stage": {"type": "str", "choices": ["judge", *STAGES], "required": True},
    "hosts": {"type": "raw"},
    "timeout": {"type": "int", "default": 300},
    "force": {"type": "bool", "default": False},
}


def work(call: ModuleCall) -> dict[str, Any]:
    STAGES[call.params["stage"]](codec.loads(NodeRemoval, call.params["spec"]), call.changes)
    return call.changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
