from __future__ import annotations

DOCUMENTATION = """
module: userdata_issue
short_description: Create a token, and write userdata with it to a file or to machine-controller's Secret
description:
  - The task of the role C(boatyard.kube.userdata), whose variables it reads. It runs on a control plane.
  - Set C(no_log) on the task. Its errors are shown all the same.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Issue userdata
  boatyard.kube.internal.userdata_issue:
  vars:
    userdata_dest: ~/worker.yml
  no_log: true
"""

RETURN = """
userdata:
  description: The userdata, as M(boatyard.kube.userdata) returns it.
  returned: success
  type: str
summary:
  description: C(format), C(size), C(path), C(secret), C(token_id) and C(expiration). None of it is secret.
  returned: success
  type: dict
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._base import codec
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._userdata.bootstrap_secret import BootstrapSecret, converge

ARGUMENT_SPEC = PLANNED_SPEC


def work(call: ModuleCall) -> dict[str, Any]:
    found = converge(codec.loads(BootstrapSecret, call.params["spec"]), call.changes)
    return call.changes.result(**found)


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
