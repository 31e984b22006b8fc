from __future__ import annotations

DOCUMENTATION = """
module: restore_step
short_description: Take one step of a restore on a host
description:
  - A task of the role C(boatyard.kube.restore). Its options may change in any release.
  - The controller computes O(spec) from what M(boatyard.kube.internal.restore_plan) found, and skips the hosts that
    have no part in the step.
options:
  step:
    description:
      - V(look) reads what an earlier restore left on the host.
      - V(stage) builds etcd's new data, V(stop) stops etcd and the control plane, and V(switch) puts the data in place.
      - V(files) puts back the missing files that flags name, and V(start) starts etcd.
      - V(nodes) removes the Nodes of lost machines, and V(rejoin) restarts the kubelet.
      - V(finish) records that the restore is done.
    type: str
    required: true
    choices: [look, nodes, stage, stop, switch, files, start, rejoin, finish]
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Read the state of an earlier restore
  boatyard.kube.internal.restore_step:
    step: look
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

import json
from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, prefer_python_with, run_module
from ...module_utils._base import codec, paths
from ...module_utils._host.call import Call
from ...module_utils._k8s.client import Client
from ...module_utils._operations.backup import volumes
from ...module_utils._operations.restore import etcd_data, progress, stale_nodes

_STEPS = {
    "stage": etcd_data.stage,
    "stop": etcd_data.stop,
    "switch": etcd_data.switch,
    "files": etcd_data.put_files,
    "start": etcd_data.start,
    "rejoin": etcd_data.rejoin,
    "finish": etcd_data.finish,
}
ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": ["look", "nodes", *_STEPS]},
    "spec": PLANNED_SPEC["spec"],
}


def work(call: Call) -> dict[str, Any]:
    step, spec, changes = call.params["step"], call.params["spec"], call.changes
    if step == "look":
        return changes.result(look=codec.dumps(progress.read_state(json.loads(spec)["data_dir"])))
    with changes.locking(paths.STATE):
        if step == "nodes":
            _clear_stale_nodes(codec.loads(stale_nodes.NodeNames, spec), call)
        else:
            _STEPS[step](codec.loads(etcd_data.StepRequest, spec), changes)
    return changes.result()


def _clear_stale_nodes(node_names: stale_nodes.NodeNames, call: Call) -> None:
    kept = stale_nodes.clear(node_names, call.changes)
    listed = volumes.listed(Client(node_names.access))
    for warning in (*volumes.uncovered(listed), *volumes.stranded(listed, kept)):
        call.warn(warning)


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
