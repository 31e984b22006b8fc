from __future__ import annotations

DOCUMENTATION = """
module: etcd_member
short_description: Run this host's etcd member
description:
  - Runs etcd as M(boatyard.kube.internal.component) runs other components, but restarts it only if the other members
    keep the quorum.
  - A member without data joins as a learner. A cluster is founded only if no member has ever had data.
options:
  join:
    description: Whether a member without data joins now. Otherwise it returns RV(waiting).
    type: bool
    default: true
  free_space:
    description: Only compact and defragment etcd if it has the alarm NOSPACE, and lift the alarm.
    type: bool
    default: false
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
  - boatyard.kube.planned.rolling_restart
"""

EXAMPLES = """
- name: Run etcd
  boatyard.kube.internal.etcd_member:
    plan: etcd
"""

RETURN = """
waiting:
  description: Whether the member has yet to join, or waits for other members.
  returned: success
  type: bool
full:
  description: Whether etcd has the alarm NOSPACE.
  returned: without O(free_space)
  type: bool
"""

from ...module_utils._adapter import PLANNED_SPEC, ROLLING_RESTART_OPTION, run_module
from ...module_utils._etcd.member import run

ARGUMENT_SPEC = {
    **PLANNED_SPEC,
    **ROLLING_RESTART_OPTION,
    "join": {"type": "bool", "default": True},
    "free_space": {"type": "bool", "default": False},
}


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC)
