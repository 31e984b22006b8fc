from __future__ import annotations

DOCUMENTATION = """
module: key_rotation
short_description: Take one step in the rotation of the key that encrypts Secrets
description:
  - A task of the role C(boatyard.kube.rotate_encryption_key). Its options may change in any release.
options:
  step:
    description:
      - V(look) sees which keys this host's API server runs on, and whether it reads every Secret.
      - V(rewrite) writes the objects again that etcd has under an old key.
      - The others enter the phase of their name, if it is the next one. V(drop) first proves that no object needs an
        old key.
      - All but V(look) run on one control plane, after V(look) has run on all.
    type: str
    required: true
    choices: [look, rewrite, add, switch, drop, done]
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: See which keys the API server runs on
  boatyard.kube.internal.key_rotation:
    step: look
"""

RETURN = """
phase:
  description: The phase that the cluster is in now.
  returned: if O(step) is a phase
  type: str
key:
  description: The name of the key that the last rotation has made.
  returned: if O(step) is a phase
  type: str
rewritten:
  description: The number of objects that were written again.
  returned: for O(step=rewrite)
  type: int
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, installing_pyyaml, run_module
from ...module_utils._base import codec, paths
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._k8s.client import Client
from ...module_utils._operations.key_rotation import api_server
from ...module_utils._operations.key_rotation.phases import Request, Rotation
from ...module_utils._pki.key_record import PHASES

ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": ["look", "rewrite", *PHASES]},
    "spec": PLANNED_SPEC["spec"],
}


def work(call: ModuleCall) -> dict[str, Any]:
    step, request, changes = call.params["step"], codec.loads(Request, call.params["spec"]), call.changes
    server, client = api_server.local(), Client(request.access)
    if step == "look":
        # A killed run's restart may still be under way.
        with changes.locking(paths.STATE), changes.locking(paths.PKI):
            return changes.result(seen=codec.dumps(api_server.look(server, client)))
    rotation = Rotation(request, server, client, changes)
    return rotation.rewrite() if step == "rewrite" else rotation.enter(step)


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
