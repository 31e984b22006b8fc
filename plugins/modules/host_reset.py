from __future__ import annotations

DOCUMENTATION = """
module: host_reset
short_description: Take the cluster off a host
description:
  - Ends the pods and deletes the components, their data, the keys and the binaries, from any state.
  - Volumes are unmounted, and nothing is deleted inside a mount. A host with someone else's kubelet or etcd is refused.
options:
  etcd_data_dir:
    description: Where an unfinished restore has put etcd's data.
    type: path
    default: /var/lib/etcd
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Empty the host
  boatyard.kube.host_reset:
"""

RETURN = """
actions:
  description: What was done.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._host.call import Call
from ..module_utils._operations.remove.reset import reset

ARGUMENT_SPEC = {"etcd_data_dir": {"type": "path", "default": "/var/lib/etcd"}}


def work(call: Call) -> dict[str, Any]:
    reset(call.params["etcd_data_dir"], call.changes, call.warn)
    return call.changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
