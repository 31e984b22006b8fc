from __future__ import annotations

DOCUMENTATION = """
module: component
short_description: Run one component of the cluster as a systemd unit
description:
  - Writes the component's files, restarts it if it was started on other ones, and waits until it is healthy.
  - If it breaks, its last good files are put back and the task fails with the unit's log.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
  - boatyard.kube.planned.turn
"""

EXAMPLES = """
- name: Run the scheduler
  boatyard.kube.internal.component:
    plan: scheduler
"""

RETURN = """
waiting:
  description: Whether it runs, but cannot be healthy until something that it depends on does.
  returned: success
  type: bool
changed_at:
  description: When each of the host's components last changed, in seconds since the epoch.
  returned: when the host was called
  type: dict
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

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, TURN_OPTION, Call, run_module
from ...module_utils._base import codec
from ...module_utils._host import state
from ...module_utils._host.component import Component, NotInTurn, converge
from ...module_utils._host.files import Changes

ARGUMENT_SPEC = {**PLANNED_SPEC, **TURN_OPTION}


def work(call: Call) -> dict[str, Any]:
    changes = Changes(call.check_mode)
    waits: list[str] = []
    try:
        converge(codec.loads(Component, call.params["spec"]), changes, waits.append, call.params["in_turn"])
    except NotInTurn:
        return changes.result(needs_turn=True)
    for wait in waits:
        call.warn(wait)
    return changes.result(waiting=bool(waits), changed_at=state.changed_at())


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
