from __future__ import annotations

DOCUMENTATION = """
module: steps
short_description: Run several steps of a host's plan in one round trip
description:
  - Each step does what its own module would do with that C(plan), such as M(boatyard.kube.internal.component).
  - The steps run in order, and the first that fails ends the task.
  - A step that restarts a component of several hosts waits until no other host of the task does.
options:
  plan:
    description:
      - The steps. Each is the name of a part of the host's plan, or a mapping with that name as C(step).
      - In a mapping, C(options) has more options for the step's module.
      - The step is left out if C(if) is false, or if C(tag) is a tag of C(bootstrap) that the run has not chosen.
      - With C(once) only the play's first host runs it, and with C(one_at_a_time) the hosts take turns.
    type: list
    elements: raw
  dry_run_first:
    description: Whether to do the work of M(boatyard.kube.internal.dry_run) before the steps.
    type: bool
    default: false
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Run the controller manager and the scheduler
  boatyard.kube.internal.steps:
    plan: [controller_manager, scheduler]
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

import json
from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, installing_pyyaml, prefer_python_with, run_module
from ...module_utils._cluster.steps import run_all, work_of
from ...module_utils._host.module_call import ModuleCall

ARGUMENT_SPEC = {
    **PLANNED_SPEC,
    "plan": {"type": "list", "elements": "raw"},
    "dry_run_first": {"type": "bool", "default": False},
}


def work(call: ModuleCall) -> dict[str, Any]:
    steps = json.loads(call.params["spec"])
    if any(module.startswith("pki_") for module, _ in steps):
        prefer_python_with("cryptography")
    return run_all([(installing_pyyaml(work_of(module)), options) for module, options in steps], call)


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
