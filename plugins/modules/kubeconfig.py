from __future__ import annotations

DOCUMENTATION = """
module: kubeconfig
short_description: Write kubeconfig files
description:
  - Renders a kubeconfig from a server, a CA, a certificate and a key on the host.
  - Every component's kubeconfig is rendered this way.
  - Each kubeconfig needs O(path), O(server), O(ca_file), O(cert_file) and O(key_file).
options:
  <<: &one_file
    path:
      description: The file to write, with mode 0600.
      type: path
    server:
      description: The API server's URL, or its host and an optional port.
      type: str
    ca_file:
      description: The file of the CA certificates that the server is verified with, in PEM.
      type: path
    cert_file:
      description: The file of the client certificate, in PEM.
      type: path
    key_file:
      description: The file of the client certificate's private key, in PEM.
      type: path
    user:
      description: The user's name in the file.
      type: str
      default: default
    cluster:
      description: The cluster's name in the file.
      type: str
      default: kubernetes
    owner:
      description: The file's owner, as C(user) or C(user:group). By default whoever runs the module.
      type: str
      default: ""
    embed:
      description: Copy the three files into the kubeconfig. With V(false) it names their paths.
      type: bool
      default: true
  kubeconfigs:
    description: Several kubeconfigs to write in one task. Use it in place of O(path) and the other options of one file.
    type: list
    elements: dict
    suboptions: *one_file
  return_content:
    description: Return the text of the first kubeconfig, which may hold the key. Set C(no_log) on the task.
    type: bool
    default: false
  assume_changed:
    description: In check mode, the CA, certificate and key files that an earlier task would have written. They are
      treated as changed.
    type: list
    elements: path
    default: []
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube.planned.plan
"""

EXAMPLES = """
- name: Write a kubeconfig for a monitoring agent
  boatyard.kube.kubeconfig:
    path: /etc/agent/kubeconfig
    server: https://api.example.org:6443
    ca_file: /etc/kubernetes/pki/ca.crt
    cert_file: /etc/kubernetes/pki/agent.crt
    key_file: /etc/kubernetes/pki/agent.key
"""

RETURN = """
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
content:
  description: The first kubeconfig's text.
  returned: with O(return_content)
  type: str
"""

from ..module_utils._adapter import PLAN_OPTION, run_module
from ..module_utils._host.kubeconfig_writer import run

_ONE = {
    "path": {"type": "path"},
    "server": {"type": "str"},
    "ca_file": {"type": "path"},
    "cert_file": {"type": "path"},
    "key_file": {"type": "path"},
    "user": {"type": "str", "default": "default"},
    "cluster": {"type": "str", "default": "kubernetes"},
    "owner": {"type": "str", "default": ""},
    "embed": {"type": "bool", "default": True},
}
ARGUMENT_SPEC = {
    **_ONE,
    **PLAN_OPTION,
    "kubeconfigs": {"type": "list", "elements": "dict", "options": _ONE},
    "return_content": {"type": "bool", "default": False},
    "assume_changed": {"type": "list", "elements": "path", "default": []},
}


if __name__ == "__main__":
    run_module(run, ARGUMENT_SPEC, mutually_exclusive=[("path", "kubeconfigs")])
