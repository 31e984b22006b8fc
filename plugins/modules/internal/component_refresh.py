from __future__ import annotations

DOCUMENTATION = """
module: component_refresh
short_description: Restart components whose certificates have changed
description:
  - Runs each component as it was last planned, so no other change of the inventory is applied.
  - It is restarted if a file that it cannot reload has changed, or if it is unhealthy. Hosts restart one at a time.
options:
  names:
    description: The components to refresh, where the host has them. By default all that have a kubeconfig.
    type: list
    elements: str
  assume_changed:
    description: In check mode, the files that an earlier task would have written.
    type: list
    elements: path
    default: []
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
  - boatyard.kube.planned.rolling_restart
"""

EXAMPLES = """
- name: Restart etcd for a new CA
  boatyard.kube.internal.component_refresh:
    names: [etcd]
"""

RETURN = """
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ...module_utils._adapter import PLAN_OPTION, ROLLING_RESTART_OPTION, run_module
from ...module_utils._host.component import RestartMustWait, refresh
from ...module_utils._host.module_call import ModuleCall

ARGUMENT_SPEC = {
    **PLAN_OPTION,
    **ROLLING_RESTART_OPTION,
    "names": {"type": "list", "elements": "str"},
    "assume_changed": {"type": "list", "elements": "path", "default": []},
}


def work(call: ModuleCall) -> dict[str, Any]:
    try:
        refresh(call.params["names"], call.changes, call.warn, call.params["in_turn"], call.params["assume_changed"])
    except RestartMustWait:
        return call.changes.result(needs_turn=True)
    return call.changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
