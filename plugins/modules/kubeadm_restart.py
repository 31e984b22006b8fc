from __future__ import annotations

DOCUMENTATION = """
module: kubeadm_restart
short_description: Restart kubeadm's static pods that are older than their certificates
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Ends each such process, and waits until the kubelet has started a healthy one. Run it on one host at a time.
  - An API server or etcd member that the API cannot do without is left running, if it is healthy and already serves
    its new certificate.
options:
  kubeconfig_directory:
    description: The folder that holds C(admin.conf) and the static pods' folder C(manifests).
    type: path
    default: /etc/kubernetes
  pending:
    description:
      - The C(paths) that M(boatyard.kube.kubeadm_renew) would have written.
      - Only check mode uses them, to report the restarts that they would cause.
    type: list
    elements: str
    default: []
"""

EXAMPLES = """
- name: Restart what needs it
  boatyard.kube.kubeadm_restart:
  throttle: 1
"""

RETURN = """
actions:
  description: A line for each pod or kubelet that was restarted.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._kubeadm import restart, static_pods
from ..module_utils._pki.locations import FOLDER_OPTIONS

ARGUMENT_SPEC = {
    "kubeconfig_directory": FOLDER_OPTIONS["kubeconfig_directory"],
    "pending": {"type": "list", "elements": "str", "default": []},
}


def work(call: ModuleCall) -> dict[str, Any]:
    folder, changes = call.params["kubeconfig_directory"], call.changes
    with changes.locking(folder):
        restart.converge(static_pods.find(folder), call.params["pending"], changes)
    return changes.result()


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC)
