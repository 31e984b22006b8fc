from __future__ import annotations

DOCUMENTATION = """
module: host_reset
short_description: Remove the cluster from a host
description:
  - Kills the pods and deletes the components, their data, the keys and the binaries, whatever state the host is in.
  - Volumes are unmounted, and nothing is deleted inside a mount.
  - The module refuses a host whose kubelet or etcd was installed by another tool.
options:
  etcd_data_dir:
    description: The folder where an unfinished restore may have put etcd's data. It is used only if the host has no
      record of etcd's folder.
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
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._operations.reset import reset

ARGUMENT_SPEC = {"etcd_data_dir": {"type": "path", "default": "/var/lib/etcd"}}


def work(call: ModuleCall) -> dict[str, Any]:
    reset(call.params["etcd_data_dir"], call.changes, call.warn)
    return call.changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
