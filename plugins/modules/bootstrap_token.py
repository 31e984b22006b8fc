from __future__ import annotations

DOCUMENTATION = """
module: bootstrap_token
short_description: Make or remove a token with which nodes join
description:
  - Runs where an administrator's kubeconfig is, such as on a control plane, also of a cluster that kubeadm built.
  - An unexpired token with the given id, or else with the given description, is reused. It keeps its secret and its
    expiry, and gets the groups and usages that are asked for.
  - If the kubeconfig is not JSON and PyYAML is missing, the module installs the distribution's PyYAML when run as root.
options:
  state:
    description:
      - V(present) creates the token, or reuses one.
      - V(absent) removes the token with the given id, or else all tokens with the given description.
    type: str
    choices: [present, absent]
    default: present
  token:
    description:
      - The token, as 6 lower-case letters or digits, a dot, and 16 more. By default a random one.
      - Pass it in a variable, since Ansible quotes the source of a task that fails.
    type: str
  id:
    description: The public part of the token, before its dot. It cannot be given together with O(token).
    type: str
  description:
    description: What the token is for. Later runs find the token by it. It is required without O(token) and O(id).
    type: str
  ttl:
    description: The lifetime of a new token, such as V(30m) or V(7d).
    type: str
    default: 24h
  min_remaining:
    description: A token is reused only if it has more time left than this, such as V(10m).
    type: str
    default: 0s
  groups:
    description: The token's groups besides C(system:bootstrappers). Each starts with C(system:bootstrappers:).
    type: list
    elements: str
    default: ["system:bootstrappers:kubeadm:default-node-token"]
  usages:
    description: With V(authentication) the token logs in to the API, and with V(signing) it signs C(cluster-info).
    type: list
    elements: str
    choices: [authentication, signing]
    default: [authentication, signing]
  return_token:
    description: Return the token itself. Set C(no_log) on the task then, or verbose output shows it.
    type: bool
    default: false
  kubeconfig:
    description: The path of an administrator's kubeconfig on the host.
    type: path
    default: /etc/kubernetes/admin.conf
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Have a token that lasts for another ten minutes at least
  boatyard.kube.bootstrap_token:
    description: autoscaled workers
    ttl: 1h
    min_remaining: 10m
    return_token: true
  register: minted
  no_log: true

- name: Revoke it
  boatyard.kube.bootstrap_token:
    description: autoscaled workers
    state: absent
"""

RETURN = """
id:
  description: The public part of the token. Empty if check mode has not made it.
  returned: when O(state=present)
  type: str
token:
  description: The token. Empty if check mode has not made it. Ansible masks one that was given as O(token).
  returned: when O(state=present) and O(return_token=true)
  type: str
expiration:
  description: When the token expires, in RFC 3339. It is empty for another tool's token that never expires.
  returned: when O(state=present)
  type: str
server:
  description: The API server's URL in the kubeconfig.
  returned: when O(state=present)
  type: str
ca_cert:
  description: The CAs in the kubeconfig, as PEM.
  returned: when O(state=present)
  type: str
ca_cert_hashes:
  description: The pin of each CA in the kubeconfig, as C(sha256:) and the hash of its public key.
  returned: when O(state=present)
  type: list
  elements: str
"""

from typing import Any

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._base import addresses, paths
from ..module_utils._base.errors import InvalidInput
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._joining import bootstrap_tokens, cluster_info
from ..module_utils._k8s import kubeconfig, login

ARGUMENT_SPEC = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "token": {"type": "str", "no_log": True},
    "id": {"type": "str"},
    "description": {"type": "str"},
    "ttl": {"type": "str", "default": "24h"},
    "min_remaining": {"type": "str", "default": "0s"},
    "groups": {"type": "list", "elements": "str", "default": [bootstrap_tokens.NODE_GROUP]},
    "usages": {
        "type": "list",
        "elements": "str",
        "choices": list(bootstrap_tokens.USAGES),
        "default": list(bootstrap_tokens.USAGES),
    },
    "return_token": {"type": "bool", "default": False},
    "kubeconfig": {"type": "path", "default": f"{paths.KUBERNETES}/admin.conf"},
}


def work(call: ModuleCall) -> dict[str, Any]:
    request, changes = bootstrap_tokens.read_request(call.params), call.changes
    context = kubeconfig.find(call.params["kubeconfig"])
    if context is None:
        raise InvalidInput(kubeconfig.LOOKED_IN)
    client = login.client(context)
    if call.params["state"] == "absent":
        bootstrap_tokens.remove(client, request, changes)
        return changes.result()
    if "signing" in request.usages and client.get(cluster_info.PATH) is None:
        call.warn("the cluster has no cluster-info, so nodes may be unable to join; set joining_enabled")
    token = bootstrap_tokens.ensure(client, request, changes)
    authorities = context.content(context.cluster, "certificate-authority")
    return changes.result(
        id=token.id,
        expiration=token.expiration,
        server=addresses.without_password(context.cluster["server"]),
        ca_cert=authorities,
        ca_cert_hashes=cluster_info.pins(authorities),
        **({"token": token.value} if call.params["return_token"] else {}),
    )


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC, mutually_exclusive=[("token", "id")])
