from __future__ import annotations

DOCUMENTATION = """
module: kubelet_auth
short_description: Get the CA that a kubelet verifies its clients with
description:
  - Takes the client CA from a ConfigMap, else a file, else inline data, checks it, and writes it to O(dest).
  - A source that is configured and fails is an error; the next one is never tried.
  - Refuses private keys, damaged certificates and the front-proxy CA.
  - If the host lacks PyYAML, the module installs the distribution's package when a kubeconfig is not JSON.
  - The role C(boatyard.kube.kubelet_auth) also configures the kubelet, grants rights and keeps the CA up to date.
options:
  kubeconfig:
    description:
      - A kubeconfig on the host, in YAML or JSON, with a token, a client certificate or exec credentials.
      - By default the module uses E(K8S_AUTH_KUBECONFIG), else E(KUBECONFIG), else the pod's service account.
    type: path
  dest:
    description: The file to write the client CA to, with mode 0644. Without it the CA is only checked and reported.
    type: path
extends_documentation_fragment:
  - boatyard.kube.planned
  - boatyard.kube._kubelet_auth
  - boatyard.kube._kubelet_auth.local
"""

EXAMPLES = """
- name: Trust the CAs that the API server trusts
  boatyard.kube.kubelet_auth:
    kubeconfig: /etc/kubernetes/admin.conf
    client_ca_configmap:
      namespace: kube-system
      name: extension-apiserver-authentication
      key: client-ca-file
    dest: /etc/agent/client-ca.crt
"""

RETURN = """
source:
  description: Where the CA came from, V(configmap), V(file) or V(data).
  returned: success
  type: str
origin:
  description: The source in words, with the name of the object or file.
  returned: success
  type: str
fingerprints:
  description: The SHA-256 of each trusted certificate, in lower-case hexadecimal and in the source's order.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._base.errors import Problems
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._kubelet.auth import client_ca
from ..module_utils._kubelet.auth.request import SOURCE_OPTIONS, read_request

ARGUMENT_SPEC = SOURCE_OPTIONS


def work(call: ModuleCall) -> dict[str, Any]:
    problems, changes = Problems(), call.changes
    request = read_request(call.params, problems)
    problems.raise_if_any()
    found = client_ca.resolve(request)
    for warning in found.warnings:
        call.warn(warning)
    if request.dest:
        client_ca.write(found, request.dest, changes)
    return changes.result(**found.result())


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
