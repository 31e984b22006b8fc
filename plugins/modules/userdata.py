from __future__ import annotations

DOCUMENTATION = """
module: userdata
short_description: Render the first-boot data with which a cloud machine joins a cluster
description:
  - Renders cloud-config, or Ignition for Flatcar, from the plan that the roles would have for a worker.
  - Give O(request), options, or both; an option replaces the request's field. A kubeconfig is required.
  - The result holds the token. Set C(no_log) on the task, or verbose output shows it.
options:
  request:
    description: machine-controller's UserDataRequest, as a mapping or as JSON.
    type: raw
  os:
    description: V(ubuntu), V(debian), V(rhel), V(rockylinux), V(centos), V(amzn2) or V(flatcar). By default Ubuntu.
    type: raw
  name:
    description: The name of the machine and its node. By default, and on AWS, its host name.
    type: raw
  labels:
    description: More labels for the node.
    type: raw
  taints:
    description: More taints for the node.
    type: raw
  provider_id:
    description: The node's ID at its cloud.
    type: raw
  kubelet_version:
    description: The version of the kubelet and kube-proxy. By default C(kube_version).
    type: raw
  ssh_keys:
    description: Public keys that log in as the image's default user.
    type: raw
  ssh_ca_key:
    description: The public key of a CA whose user certificates sshd accepts.
    type: raw
  ip_family:
    description: The node's addresses. By default as C(kube_service_cidrs).
    type: raw
  upgrade_packages:
    description: Upgrade the system first. Flatcar ignores it.
    type: raw
  disable_update_engine:
    description: Keep Flatcar from updating itself.
    type: raw
  disable_locksmith:
    description: Keep Flatcar from rebooting after an update.
    type: raw
  kubeconfig:
    description: The API's address, its CA and a bootstrap token, as a kubeconfig or its path.
    type: raw
  cloud_provider_name:
    description: The cloud, such as V(aws), which limits the size of the userdata.
    type: raw
  kubelet_cloud_provider_name:
    description: Only V(external) is left in kubelets; others give a warning.
    type: raw
  external_cloud_provider:
    description: Leave the node's initialization to a cloud controller.
    type: raw
  cloud_config:
    description: The content of C(/etc/kubernetes/cloud-config).
    type: raw
  dns_ips:
    description: The DNS servers of pods.
    type: raw
  http_proxy:
    description: The proxy for packages, downloads and image pulls.
    type: raw
  no_proxy:
    description: More to reach directly.
    type: raw
  pause_image:
    description: The sandbox image.
    type: raw
  kubelet_feature_gates:
    description: More feature gates for the kubelet.
    type: raw
  kubelet_configs:
    description: machine-controller's KubeletConfigs, such as C(MaxPods).
    type: raw
  container_runtime:
    description: machine-controller's ContainerRuntime, such as C(RegistryMirrors).
    type: raw
  node_port_range:
    description: The ports of NodePort Services.
    type: raw
  credential_providers:
    description: As for M(boatyard.kube.credential_provider), without C(src).
    type: raw
  variables:
    description: Variables of a worker's roles, such as C(kube_network).
    type: raw
  gzip:
    description: Compress it. Ignition stays JSON, with the compressed config inside.
    type: raw
  base64:
    description: Encode it in base64.
    type: raw
  max_bytes:
    description: The limit before base64, in place of the cloud's; 0 for none.
    type: raw
  groups:
    description: Inventory groups whose variables lie beneath O(variables), such as V(kube_node).
    type: raw
  dest:
    description: A file to write it to, with mode 0600.
    type: path
extends_documentation_fragment:
  - boatyard.kube.planned
"""

EXAMPLES = """
- name: Render userdata for an autoscaling group
  boatyard.kube.userdata:
    os: ubuntu
    kubelet_version: 1.34.3
    kubeconfig: bootstrap.conf
    labels: {pool: batch}
    taints: ["dedicated=batch:NoSchedule"]
    cloud_provider_name: aws
    gzip: true
    base64: true
  register: rendered
  no_log: true
"""

RETURN = """
userdata:
  description: The userdata. Gzipped cloud-config is in base64 here even without O(base64), since it is no text.
  returned: success
  type: str
format:
  description: V(cloud-config) or V(ignition).
  returned: success
  type: str
size:
  description: Its bytes before base64, which is what clouds limit.
  returned: success
  type: int
"""

from typing import Any

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._base.options import fields_of
from ..module_utils._host.call import Call
from ..module_utils._userdata.machine import Machine
from ..module_utils._userdata.render import Output, render, save

_SECRET = ["request", "kubeconfig", "cloud_config", "http_proxy", "container_runtime", "credential_providers"]
# Raw, because Ansible's own conversion would turn a version 1.30 into "1.3" without a word.
ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **{field.name: {"type": "raw", "no_log": False} for field in (*fields_of(Machine), *fields_of(Output))},
    **{name: {"type": "raw", "no_log": True} for name in [*_SECRET, "variables"]},
    "groups": {"type": "raw"},
    "dest": {"type": "path"},
}


def work(call: Call) -> dict[str, Any]:
    userdata, changes = render(unwrap_secrets(call.params, ARGUMENT_SPEC), call.warn), call.changes
    if call.params["dest"]:
        save(userdata, call.params["dest"], changes)
    return changes.result(userdata=userdata.text, format=userdata.format, size=userdata.size)


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
