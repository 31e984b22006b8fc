from __future__ import annotations

DOCUMENTATION = """
module: kubelet_auth_rights
short_description: Grant the rights that a kubelet's serving authentication needs
description:
  - The cluster's part of the role C(boatyard.kube.kubelet_auth). Runs where an administrator's kubeconfig is.
  - Each object lists the kubelets that need it, and is deleted when the last one no longer does.
options:
  state:
    description: With V(absent), O(holder) needs nothing any more.
    type: str
    choices: [present, absent]
    default: present
  holder:
    description: The name that this kubelet is listed under.
    type: str
    required: true
  kubeconfig:
    description: An administrator's kubeconfig. By default found as M(boatyard.kube.kubelet_auth) finds one.
    type: path
  apiserver_user:
    description: The user that the API server is to kubelets. Empty for no binding.
    type: str
    default: kube-apiserver-kubelet-client
  metrics_readers:
    description: Who may get C(nodes/metrics) and C(nodes/stats).
    type: list
    elements: dict
    default: []
    suboptions:
      kind:
        description: The kind of subject.
        type: str
        choices: [User, Group, ServiceAccount]
        required: true
      name:
        description: Its name.
        type: str
        required: true
      namespace:
        description: The namespace of a ServiceAccount.
        type: str
  configmap_readers:
    description: Who may get the ConfigMap. By default the group C(system:nodes), or the virtual kubelet.
    type: list
    elements: dict
    default: []
    suboptions:
      kind:
        description: The kind of subject.
        type: str
        choices: [User, Group, ServiceAccount]
        required: true
      name:
        description: Its name.
        type: str
        required: true
      namespace:
        description: The namespace of a ServiceAccount.
        type: str
  virtual_name:
    description: The node name of a virtual kubelet, which may then review tokens and access.
    type: str
  virtual_cluster_roles:
    description: More ClusterRoles for the virtual kubelet.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube._kubelet_auth
"""

EXAMPLES = """
- name: Let Prometheus read the kubelets' metrics
  boatyard.kube.kubelet_auth_rights:
    kubeconfig: /etc/kubernetes/admin.conf
    holder: monitoring
    metrics_readers:
      - {kind: ServiceAccount, namespace: monitoring, name: prometheus}
"""

RETURN = """
server:
  description: The API server's URL in the kubeconfig.
  returned: success
  type: str
findings:
  description: For M(boatyard.kube.kubelet_auth_node). Its form is private.
  returned: success
  type: str
"""

from typing import Any

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._host.call import Call
from ..module_utils._kubelet.auth.cluster import converge
from ..module_utils._kubelet.auth.request import SOURCE_OPTIONS

_SUBJECT = {
    "kind": {"type": "str", "choices": ["User", "Group", "ServiceAccount"], "required": True},
    "name": {"type": "str", "required": True},
    "namespace": {"type": "str"},
}
_SUBJECTS = {"type": "list", "elements": "dict", "default": [], "options": _SUBJECT}
ARGUMENT_SPEC = {
    **{name: SOURCE_OPTIONS[name] for name in ("kubeconfig", "client_ca_configmap", "exclude_fingerprints")},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "holder": {"type": "str", "required": True},
    "apiserver_user": {"type": "str", "default": "kube-apiserver-kubelet-client"},
    "metrics_readers": _SUBJECTS,
    "configmap_readers": _SUBJECTS,
    "virtual_name": {"type": "str"},
    "virtual_cluster_roles": {"type": "list", "elements": "str", "default": []},
}


def work(call: Call) -> dict[str, Any]:
    found = converge(call.params, call.changes, call.warn)
    return call.changes.result(**found)


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
