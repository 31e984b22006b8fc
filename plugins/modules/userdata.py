from __future__ import annotations

DOCUMENTATION = """
module: userdata
short_description: Render the first-boot data with which a cloud machine joins a cluster
description:
  - Renders cloud-config, or Ignition for Flatcar, from the plan that the roles would have for a worker.
  - Give O(request), the other options, or both; an option replaces the request's field. A kubeconfig is required.
  - The result holds the token. Set C(no_log) on the task, or verbose output shows it.
  - If the kubeconfig is not JSON and PyYAML is missing, the module installs the distribution's PyYAML when run as root.
options:
  request:
    description: machine-controller's UserDataRequest, as a mapping or as JSON text of at most 1 MiB.
    type: raw
  os:
    description:
      - The machine's operating system, which decides the format and the packages.
      - It is V(ubuntu) (the default), V(debian), V(rhel), V(rockylinux), V(centos), V(amzn2) or V(flatcar).
    type: raw
  name:
    description: The name of the machine and its node. By default, and always on AWS, the machine keeps its host name.
    type: raw
  labels:
    description: Labels that the node registers with, besides C(kubelet_labels). Give a mapping or C(key=value) items.
    type: raw
  taints:
    description:
      - Taints that the node registers with, besides C(kubelet_taints).
      - Each is C(key=value:Effect), or a mapping with C(key), C(value) and C(effect).
    type: raw
  provider_id:
    description: The node's ID at its cloud, which the kubelet registers as C(providerID).
    type: raw
  kubelet_version:
    description: The version of the kubelet and kube-proxy, such as V(1.34.3). By default C(kube_version).
    type: raw
  ssh_keys:
    description: SSH public keys that log in as the image's default user. Give a list, or text with one key a line.
    type: raw
  ssh_ca_key:
    description: The public key of an SSH CA whose user certificates sshd accepts.
    type: raw
  ip_family:
    description:
      - The families of the node's addresses, in order. It is V(IPv4), V(IPv6), V(IPv4+IPv6) or V(IPv6+IPv4).
      - By default the node has the families of C(kube_service_cidrs).
    type: raw
  upgrade_packages:
    description: Whether to upgrade all packages before joining. By default V(false). Flatcar ignores it.
    type: raw
  disable_update_engine:
    description: Whether to keep Flatcar from updating itself. By default V(false).
    type: raw
  disable_locksmith:
    description: Whether to keep Flatcar from rebooting after an update. By default V(false).
    type: raw
  kubeconfig:
    description:
      - A kubeconfig with the API's address, its CA and a bootstrap token. Give a mapping, its text or a file's path.
      - It is required unless O(request) has one. A kubeconfig with a client certificate or a password is refused.
    type: raw
  cloud_provider_name:
    description:
      - The machine's cloud, which sets the size limit of the userdata.
      - Limits are known for V(aws), V(azure), V(digitalocean), V(gce), V(hetzner) and V(openstack).
    type: raw
  kubelet_cloud_provider_name:
    description:
      - The kubelet's cloud provider. V(external) has the same effect as O(external_cloud_provider).
      - Any other name gives a warning and no flag, because kubelets no longer have built-in providers.
    type: raw
  external_cloud_provider:
    description: Whether a cloud controller initializes the node (C(--cloud-provider=external)). By default V(false).
    type: raw
  cloud_config:
    description: The text to write to C(/etc/kubernetes/cloud-config), for a cloud controller or CSI driver to mount.
    type: raw
  dns_ips:
    description: The addresses of the DNS servers that pods use, in place of C(kubelet_cluster_dns).
    type: raw
  http_proxy:
    description: The URL of the HTTP proxy for packages, downloads and image pulls, in place of C(kube_http_proxy).
    type: raw
  no_proxy:
    description: Hosts, domains and address ranges to reach without the proxy, besides C(kube_no_proxy).
    type: raw
  pause_image:
    description: The image of each pod's sandbox, in place of C(containerd_sandbox_image).
    type: raw
  kubelet_feature_gates:
    description:
      - Feature gates for the kubelet, as a mapping of names to booleans. They override those of the roles' variables.
      - A gate that the kubelet's version lacks is refused.
    type: raw
  kubelet_configs:
    description:
      - machine-controller's KubeletConfigs, as a mapping. It overrides the roles' kubelet configuration.
      - C(KubeReserved) and C(SystemReserved) take pairs such as V(cpu=1,memory=1Gi), and C(EvictionHard) takes pairs
        such as V(memory.available<2Gi).
      - The other keys are C(MaxPods), C(ContainerLogMaxSize), C(ContainerLogMaxFiles), C(ImageGCHighThresholdPercent),
        C(ImageGCLowThresholdPercent), C(ImageMinimumGCAge) and C(ImageMaximumGCAge).
    type: raw
  container_runtime:
    description:
      - machine-controller's ContainerRuntime, as a mapping. It overrides the C(containerd_*) variables.
      - C(InsecureRegistries) lists the registries whose certificates are not verified, and C(RegistryMirrors) maps a
        registry to its mirrors.
      - C(RegistryCredentials) maps a registry to its C(username) and C(password), its C(auth) or its C(identitytoken).
      - The other keys are C(SandboxImage), C(ContainerdVersion), C(ContainerLogMaxFiles) and C(ContainerLogMaxSize).
        C(Docker) is refused unless C(Containerd) is given too.
    type: raw
  node_port_range:
    description:
      - The ports of NodePort Services, such as V(30000-32767), in place of C(kube_node_port_range).
      - They are opened in ufw or firewalld, and are not used for outgoing connections.
    type: raw
  credential_providers:
    description:
      - The kubelet's image credential providers, as M(boatyard.kube.credential_provider) takes them.
      - C(src) is refused, because the machine cannot reach it. Give C(url) and C(checksum), or put the program in the
        machine's image.
    type: raw
  variables:
    description: A mapping of the variables of a worker's roles, such as C(kube_network). Others keep their defaults.
    type: raw
  gzip:
    description:
      - Whether to compress the userdata. By default V(false).
      - An Ignition config stays JSON, with the compressed config inside.
    type: raw
  base64:
    description: Whether to encode the userdata in base64. By default V(false).
    type: raw
  max_bytes:
    description:
      - The task fails if the userdata has more bytes than this before base64. V(0) sets no limit.
      - By default it is the limit of O(cloud_provider_name).
    type: raw
  groups:
    description: Inventory groups, such as V(kube_node), whose variables the machine gets. O(variables) overrides them.
    type: raw
  dest:
    description: A file to write the userdata to, with mode 0600.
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
  description: The userdata. Gzipped cloud-config is binary, so it is in base64 here even without O(base64).
  returned: success
  type: str
format:
  description: The format of the userdata, V(cloud-config) or V(ignition).
  returned: success
  type: str
size:
  description: The size of the userdata in bytes before base64, which is what clouds limit.
  returned: success
  type: int
"""

from typing import Any

from ..module_utils._adapter import installing_pyyaml, run_module
from ..module_utils._base.no_log import unwrap_secrets
from ..module_utils._base.options import fields_of
from ..module_utils._host.module_call import ModuleCall
from ..module_utils._userdata.machine import Machine
from ..module_utils._userdata.render import Output, render, save

_SECRET = ["request", "kubeconfig", "cloud_config", "http_proxy", "container_runtime", "credential_providers"]
# The options are raw, because Ansible's own conversion would silently turn the version 1.30 into "1.3".
ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    **{field.name: {"type": "raw", "no_log": False} for field in (*fields_of(Machine), *fields_of(Output))},
    **{name: {"type": "raw", "no_log": True} for name in [*_SECRET, "variables"]},
    "groups": {"type": "raw"},
    "dest": {"type": "path"},
}


def work(call: ModuleCall) -> dict[str, Any]:
    userdata, changes = render(unwrap_secrets(call.params, ARGUMENT_SPEC), call.warn), call.changes
    if call.params["dest"]:
        save(userdata, call.params["dest"], changes)
    return changes.result(userdata=userdata.text, format=userdata.format, size=userdata.size)


if __name__ == "__main__":
    run_module(installing_pyyaml(work), ARGUMENT_SPEC)
