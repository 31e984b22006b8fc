from __future__ import annotations

DOCUMENTATION = """
module: component
short_description: Run one component of the cluster as a systemd unit
description:
  - Writes the component's files, restarts it if it was started with other files, and waits until it is healthy.
  - If it breaks, its last good files are put back and the task fails with the unit's log.
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
  - boatyard.kube.planned.rolling_restart
"""

EXAMPLES = """
- name: Run the scheduler
  boatyard.kube.internal.component:
    plan: scheduler
"""

RETURN = """
waiting:
  description: Whether the component runs, but cannot be healthy until something that it depends on runs too.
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

from ...module_utils._adapter import PLANNED_SPEC, ROLLING_RESTART_OPTION, run_module
from ...module_utils._host.component import run

ARGUMENT_SPEC = {**PLANNED_SPEC, **ROLLING_RESTART_OPTION}


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
