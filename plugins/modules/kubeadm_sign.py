from __future__ import annotations

DOCUMENTATION = """
module: kubeadm_sign
short_description: Sign a kubelet's expired client certificate again
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Run it on a control plane that kubeadm built. It signs only certificates that the cluster's CA once issued to a
    node, for the same key and lifetime. It writes nothing.
options:
  certificates:
    description: The expired certificates, as M(boatyard.kube.pki_info) returns them in C(expired_kubelet) on the node.
    type: dict
    required: true
extends_documentation_fragment:
  - boatyard.kube.pki
"""

EXAMPLES = """
- name: Read the certificates
  boatyard.kube.pki_info:
  register: found

- name: Sign the kubelet's again if it has expired
  boatyard.kube.kubeadm_sign:
    certificates: "{{ found.expired_kubelet }}"
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  register: issued
"""

RETURN = """
signed:
  description: The new certificates, by path.
  returned: success
  type: dict
"""

from typing import Any

from ..module_utils._adapter import prefer_python_with, run_module
from ..module_utils._base import libraries
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._pki.locations import FOLDER_OPTIONS

ARGUMENT_SPEC = {"directory": FOLDER_OPTIONS["directory"], "certificates": {"type": "dict", "required": True}}


def work(call: ModuleCall) -> dict[str, Any]:
    libraries.require_cryptography()
    from ..module_utils._kubeadm import kubelet_certificate

    return {"changed": False, "signed": kubelet_certificate.sign(call.params["directory"], call.params["certificates"])}


if __name__ == "__main__":
    prefer_python_with("cryptography")
    run_module(work, ARGUMENT_SPEC)
