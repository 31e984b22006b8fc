from __future__ import annotations

DOCUMENTATION = """
module: etcd_member
short_description: Run this host's etcd member
description:
  - Runs etcd as M(boatyard.kube.component) runs others, and restarts it only if the rest keep the quorum.
  - A member without data joins as a learner. A cluster is founded only if no member has ever had data.
options:
  join:
    description: Whether a member without data joins now. Otherwise it returns RV(waiting).
    type: bool
    default: true
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.spec
  - boatyard.kube.planned.turn
"""

EXAMPLES = """
- name: Run etcd
  boatyard.kube.etcd_member:
    plan: etcd
"""

RETURN = """
waiting:
  description: Whether it has yet to join, or waits for other members.
  returned: success
  type: bool
"""

from typing import Any

from ..module_utils._adapter import PLANNED_SPEC, TURN_OPTION, Call, run_module
from ..module_utils._base import wire
from ..module_utils._etcd.member import Member, converge
from ..module_utils._host.component import NotInTurn
from ..module_utils._host.files import Changes

ARGUMENT_SPEC = {**PLANNED_SPEC, **TURN_OPTION, "join": {"type": "bool", "default": True}}


def work(call: Call) -> dict[str, Any]:
    params, changes = call.params, Changes(call.check_mode)
    waits: list[str] = []
    try:
        joined = converge(wire.loads(Member, params["spec"]), changes, waits.append, params["in_turn"], params["join"])
    except NotInTurn:
        return changes.result(needs_turn=True)
    for wait in waits if params["join"] else ():
        call.warn(wait)
    return changes.result(waiting=bool(waits) or not joined)


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
