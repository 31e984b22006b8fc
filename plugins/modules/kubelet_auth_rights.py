from __future__ import annotations

DOCUMENTATION = """
module: kubelet_auth_rights
short_description: Grant the rights that a kubelet's serving authentication needs
description:
  - The cluster's part of the role C(boatyard.kube.kubelet_auth). Runs where an administrator's kubeconfig is.
  - Each RBAC object lists the kubelets that need it, and is deleted when the last one no longer does.
  - If the host lacks PyYAML, the module installs the distribution's package when a kubeconfig is not JSON.
options:
  state:
    description: V(present) grants the rights. V(absent) takes O(holder) off every object that lists it.
    type: str
    choices: [present, absent]
    default: present
  holder:
    description: The name under which the RBAC objects list this kubelet, in the annotation C(boatyard.kube/needed-by).
    type: str
    required: true
  kubeconfig:
    description: An administrator's kubeconfig on the host. By default it is found as in M(boatyard.kube.kubelet_auth).
    type: path
  apiserver_user:
    description:
      - The user that the API server authenticates to kubelets as. It is bound to C(system:kubelet-api-admin).
      - An empty string makes no binding.
    type: str
    default: kube-apiserver-kubelet-client
  metrics_readers:
    description: The subjects that may get C(nodes/metrics) and C(nodes/stats).
    type: list
    elements: dict
    default: []
    suboptions: &subject
      kind:
        description: The kind of RBAC subject that gets the right.
        type: str
        choices: [User, Group, ServiceAccount]
        required: true
      name:
        description: The name of the user, group or ServiceAccount.
        type: str
        required: true
      namespace:
        description: The namespace of a ServiceAccount. It is required for that kind, and refused for the others.
        type: str
  configmap_readers:
    description:
      - The subjects that may get the ConfigMap in O(client_ca_configmap).
      - By default that is the group C(system:nodes), or the virtual kubelet.
    type: list
    elements: dict
    default: []
    suboptions: *subject
  virtual_name:
    description: The node name of a virtual kubelet. Its user is bound to C(system:auth-delegator), to review clients.
    type: str
  virtual_cluster_roles:
    description: The names of more ClusterRoles to bind the virtual kubelet's user to.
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
  description: The value for the option C(findings) of M(boatyard.kube.kubelet_auth_node). Its form is private.
  returned: success
  type: str
"""

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._kubelet.auth.cluster import run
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


if __name__ == "__main__":
    run_module(installing_pyyaml(run), ARGUMENT_SPEC)
