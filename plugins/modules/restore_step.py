from __future__ import annotations

DOCUMENTATION = """
module: restore_step
short_description: Take one step of a restore on a host (internal)
description:
  - A task of the role C(boatyard.kube.restore). Its options may change in any release.
  - The controller computes O(spec) from what M(boatyard.kube.restore_plan) found, and passes over hosts that have no
    part in the step.
options:
  step:
    description: Which one.
    type: str
    required: true
    choices: [look, nodes, stage, stop, switch, files, start, rejoin, finish]
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: See what an earlier restore left
  boatyard.kube.restore_step:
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

from ..module_utils._adapter import PLANNED_SPEC, Call, prefer_python_with, run_module
from ..module_utils._api.client import Client
from ..module_utils._backup import progress, replacement, stale_nodes, volumes
from ..module_utils._base import paths, wire
from ..module_utils._host.files import Changes

_STEPS = {
    "stage": replacement.stage,
    "stop": replacement.stop,
    "switch": replacement.switch,
    "files": replacement.put_files,
    "start": replacement.start,
    "rejoin": replacement.rejoin,
    "finish": replacement.finish,
}
ARGUMENT_SPEC = {
    "step": {"type": "str", "required": True, "choices": ["look", "nodes", *_STEPS]},
    "spec": PLANNED_SPEC["spec"],
}


def work(call: Call) -> dict[str, Any]:
    step, spec, changes = call.params["step"], call.params["spec"], Changes(call.check_mode)
    if step == "look":
        return changes.result(look=wire.dumps(progress.look(json.loads(spec)["data_dir"])))
    with changes.locking(paths.STATE):
        if step == "nodes":
            _fit_nodes(wire.loads(stale_nodes.Roster, spec), changes, call)
        else:
            _STEPS[step](wire.loads(replacement.Order, spec), changes)
    return changes.result()


def _fit_nodes(roster: stale_nodes.Roster, changes: Changes, call: Call) -> None:
    kept = stale_nodes.clear(roster, changes)
    listed = volumes.listed(Client(roster.access))
    for warning in (*volumes.uncovered(listed), *volumes.stranded(listed, kept)):
        call.warn(warning)


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
