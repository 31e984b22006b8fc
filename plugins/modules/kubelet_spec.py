from __future__ import annotations

DOCUMENTATION = """
module: kubelet_spec
short_description: Render a kubelet's flags and configuration
description:
  - Renders the six fields of Talos's KubeletSpec for a systemd host, as the kubelet role does. Changes nothing.
  - Flags and fields that would make the kubelet insecure or unmanageable are refused, and so are unknown keys, wrong
    types, and flags or feature gates that the version lacks. All problems come in one message.
  - It knows Kubernetes 1.31 to 1.37. For a newer release it lets unknown names pass.
options:
  version:
    description: The kubelet's version, 1.31 or newer. Give it or O(image).
    type: raw
  image:
    description: The kubelet's image, whose tag gives the version.
    type: raw
  hostname:
    description: The host name. The node's name is this in lower case, with C(-) for C(_) and no invalid characters.
    type: raw
  register_with_fqdn:
    description: Whether the node's name keeps the domain of O(hostname). By default V(true).
    type: raw
  node_ips:
    description: The node's addresses, at most one per IP family. By default they are selected from O(addresses).
    type: raw
  addresses:
    description: The host's addresses. The first routable one of each family in O(valid_subnets) becomes the node's.
    type: raw
  valid_subnets:
    description:
      - The ranges to select the node's addresses from, in order of preference.
      - A range with C(!) before it removes what the earlier ones selected.
      - By default any address qualifies that is of a family in O(service_cidrs), or else of IPv4.
    type: raw
  pod_cidrs:
    description: The pods' ranges. The node's address is never in them.
    type: raw
  service_cidrs:
    description: The services' ranges. The node's address is never in them.
    type: raw
  virtual_ips:
    description: Addresses that move between hosts. The node's address is never one of them.
    type: raw
  cluster_dns:
    description: The DNS servers of pods. By default the tenth address of each service range, or V(10.96.0.10).
    type: raw
  cluster_domain:
    description: The cluster's DNS domain. By default V(cluster.local).
    type: raw
  extra_args:
    description: More flags for the kubelet, as a mapping of names to values. A list repeats a flag; null removes one.
    type: raw
  extra_config:
    description: More KubeletConfiguration fields. Each replaces its default whole, and null removes one.
    type: raw
  extra_mounts:
    description: A list of OCI mounts, each with C(source), C(destination), C(type) and C(options).
    type: raw
  credential_provider_config:
    description:
      - The CredentialProviderConfig with the kubelet's image credential providers. The host does not log it.
      - It comes back whole in RV(spec), so set C(no_log) on the task if it holds a secret.
    type: raw
  feature_gates:
    description: The kubelet's feature gates, as a mapping of names to booleans.
    type: raw
  labels:
    description: The node's labels. Those that a kubelet may not give itself are left out of its flags.
    type: raw
  taints:
    description: The node's taints, as C(key=value:Effect), as the API's mappings, or as Talos's mapping.
    type: raw
  cloud_provider_external:
    description: Whether a cloud controller manager sets the node up. By default V(false).
    type: raw
  skip_node_registration:
    description:
      - Whether the kubelet runs without an API server. By default V(false).
      - It then has no kubeconfig, and allows everything to any client with a certificate from its client CA.
    type: raw
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Render a worker's kubelet
  boatyard.kube.kubelet_spec:
    version: 1.34.3
    hostname: Worker_1
    node_ips: [192.0.2.11]
    extra_config:
      maxPods: 200
    taints: ["dedicated=batch:NoSchedule"]
  register: kubelet
"""

RETURN = """
spec:
  description: The KubeletSpec.
  returned: success
  type: dict
  contains:
    image:
      description: The kubelet's image.
      type: str
    args:
      description: The kubelet's flags, sorted.
      type: list
      elements: str
    extraMounts:
      description: The extra mounts, each with C(source), C(destination), C(type) and C(options).
      type: list
      elements: dict
    expectedNodename:
      description: The name that the node will have; empty if that is not known.
      type: str
    config:
      description: The KubeletConfiguration.
      type: dict
    credentialProviderConfig:
      description: The CredentialProviderConfig; empty without providers.
      type: dict
"""

from dataclasses import replace
from typing import Any

from ..module_utils._adapter import run_module
from ..module_utils._base.errors import Problems
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._base.options import fields_of, read_options
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._kubelet.spec import ANY_VERSION, Placement, Request, render

# The options are raw, because Ansible's own conversion would silently turn the version 1.30 into "1.3".
ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **{field.name: {"type": "raw"} for field in fields_of(Request)},
    "credential_provider_config": {"type": "raw", "no_log": True},
}


def work(call: ModuleCall) -> dict[str, Any]:
    problems = Problems()
    request = read_options(Request, unwrap_secrets(call.params, ARGUMENT_SPEC), problems)
    if problems.found and not (request.version or request.image):
        request = replace(request, version=ANY_VERSION)
    with problems.about():
        spec = render(request, Placement())
    problems.raise_if_any()
    return {"spec": spec}


if __name__ == "__main__":
    run_module(work, ARGUMENT_SPEC, required_one_of=[("version", "image")])
