from __future__ import annotations

DOCUMENTATION = """
module: kubelet_auth_node
short_description: Make a host's kubelet authenticate and authorize its clients
description:
  - The node's part of the role C(boatyard.kube.kubelet_auth).
  - Writes the client CA as M(boatyard.kube.kubelet_auth) does, adds the flags to the kubelet's unit, and installs the
    timer that refreshes the CA from a ConfigMap or file.
  - If the host lacks PyYAML, the module installs the distribution's package when a kubeconfig is not JSON.
options:
  state:
    description: V(present) sets up the flags, the timer and the files, and V(absent) removes them.
    type: str
    choices: [present, absent]
    default: present
  kubeconfig:
    description: The kubeconfig on the host that the client CA is read with or from. By default it is the kubelet's.
    type: path
  dest:
    description:
      - The file to write the client CA to.
      - By default it is C(/etc/kubernetes/kubelet-client-ca.crt), or C(client-ca.crt) in O(virtual_directory) for a
        virtual kubelet.
    type: path
  interval:
    description: How often the timer reads the source again, as a duration such as V(90s). V(0) turns the timer off.
    type: str
    default: 1m
  restart:
    description: Whether to restart a kubelet older than 1.36 when the CAs change. A newer one needs no restart.
    type: bool
    default: true
  virtual_name:
    description: The node name of a virtual kubelet. The host's own kubelet is then left alone.
    type: str
  virtual_directory:
    description: The folder of the virtual kubelet's files. By default it is C(/etc/virtual-kubelet/NAME).
    type: path
  findings:
    description:
      - The C(findings) that M(boatyard.kube.kubelet_auth_rights) returned, unchanged. Their form is private.
      - They tell the node which CAs the cluster uses for its clients and for its front proxy.
    type: str
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube._kubelet_auth
  - boatyard.kube._kubelet_auth.local
"""

EXAMPLES = """
- name: Keep the client CA up to date from a ConfigMap that the node may already read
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
from ..module_utils._host.module_call import ModuleCall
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


def work(call: ModuleCall) -> dict[str, Any]:
    found = converge(call.params, packer.pack(client_ca_refresher), call.changes, call.warn)
    return call.changes.result(**found)


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
