from __future__ import annotations

DOCUMENTATION = """
module: reboot_host
short_description: Do one stage of a host's reboot
description:
  - Follows the variables of the role C(boatyard.kube.reboot). M(ansible.builtin.reboot) does the reboot itself.
  - Notes the stage on the host, so that the next run can finish an interrupted one.
options:
  stage:
    description:
      - V(read) finds out what the host needs, for M(boatyard.kube.internal.reboot_check).
      - V(begin) makes sure that etcd and the API can spare the host.
      - V(update) updates its packages.
      - V(leave) decides whether it reboots. If so, it asks etcd and the API again, and hands the virtual address over.
      - V(health) waits until its units, its etcd member, Services and pod traffic work.
      - V(return) notes that only the uncordoning is left.
      - V(finish) waits until DNS works too, and notes that the host is done.
      - V(forget) removes the notes.
    type: str
    choices: [read, begin, update, leave, health, return, finish, forget]
    required: true
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.spec
"""

EXAMPLES = """
- name: Read and check the hosts
  ansible.builtin.import_role: {name: boatyard.kube.preflight}

- name: Find out what the host needs
  boatyard.kube.internal.reboot_host:
    stage: read
"""

RETURN = """
intent:
  description: What the run is to do with the host. The stage's other values steer the role, and are private.
  returned: by the stage V(read), if the variables are valid
  type: str
packages:
  description: The packages that were updated.
  returned: by the stage V(update)
  type: list
  elements: str
reboots:
  description: Whether the host is to reboot now.
  returned: by the stage V(leave)
  type: bool
reasons:
  description: Why it needs a reboot, if only such hosts are rebooted.
  returned: by the stage V(leave)
  type: list
  elements: str
boot_id:
  description: The id of the host's present boot.
  returned: by the stage V(health)
  type: str
"""

from typing import Any

from ...module_utils._adapter import PLANNED_SPEC, run_module
from ...module_utils._base import codec
from ...module_utils._host.module_call import ModuleCall
from ...module_utils._operations.reboot import host

ARGUMENT_SPEC = {
    "stage": {"type": "str", "choices": list(host.STAGES), "required": True},
    "spec": PLANNED_SPEC["spec"],
}


def work(call: ModuleCall) -> dict[str, Any]:
    request = codec.loads(host.Request, call.params["spec"])
    found = host.STAGES[call.params["stage"]](request, call.changes, call.warn)
    return call.changes.result(**found)


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
