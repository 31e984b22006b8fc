from __future__ import annotations

DOCUMENTATION = """
module: kubelet_auth_node
short_description: Make a host's kubelet authenticate and authorize its clients
description:
  - The node's part of the role C(boatyard.kube.kubelet_auth).
  - Writes the client CA as M(boatyard.kube.kubelet_auth) does, adds the flags to the kubelet's unit, and installs the
    timer that follows a ConfigMap or file.
options:
  state:
    description: With V(absent), the flags, the timer and the files go again.
    type: str
    choices: [present, absent]
    default: present
  kubeconfig:
    description: A kubeconfig on the host. By default the kubelet's own.
    type: path
  dest:
    description: The file to write. By default C(/etc/kubernetes/kubelet-client-ca.crt), or in O(virtual_directory).
    type: path
  interval:
    description: How often the timer reads the source. V(0) for no timer.
    type: str
    default: 1m
  restart:
    description: Restart a kubelet older than 1.36 when the CAs change.
    type: bool
    default: true
  virtual_name:
    description: The node name of a virtual kubelet. The host's own kubelet is then left alone.
    type: str
  virtual_directory:
    description: The virtual kubelet's folder. By default C(/etc/virtual-kubelet/NAME).
    type: path
  findings:
    description: What M(boatyard.kube.kubelet_auth_rights) returned. Its form is private.
    type: str
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube._kubelet_auth
  - boatyard.kube._kubelet_auth.local
"""

EXAMPLES = """
- name: Follow a ConfigMap that the node may already read
  boatyard.kube.kubelet_auth_node:
    client_ca_configmap:
      name: kubelet-clients
"""

RETURN = """
source:
  description: Where the CA came from, V(configmap), V(file) or V(data).
  returned: when the CA was read
  type: str
fingerprints:
  description: The SHA-256 of each trusted certificate.
  returned: when the CA was read
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._agents import client_ca_refresher, packer
from ..module_utils._host.call import Call
from ..module_utils._kubelet.auth.node import converge
from ..module_utils._kubelet.auth.request import SOURCE_OPTIONS

ARGUMENT_SPEC = {
    **SOURCE_OPTIONS,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "interval": {"type": "str", "default": "1m"},
    "restart": {"type": "bool", "default": True},
    "virtual_name": {"type": "str"},
    "virtual_directory": {"type": "path"},
    "findings": {"type": "str"},
}


def work(call: Call) -> dict[str, Any]:
    found = converge(call.params, packer.pack(client_ca_refresher), call.changes, call.warn)
    return call.changes.result(**found)


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
