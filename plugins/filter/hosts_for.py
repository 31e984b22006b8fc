from __future__ import annotations

DOCUMENTATION = """
name: hosts_for
short_description: The host pattern of a part of the cluster
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Names only groups that have hosts, so that an inventory without the optional ones gives no warning.
positional: part
options:
  _input:
    description: Ansible's C(groups).
    type: dict
    required: true
  part:
    description:
      - V(cluster) is every host. It is V(localhost) if there is none, so that the preflight role can say so.
      - V(nodes) are the hosts with a kubelet, and V(etcd) those with etcd.
    type: str
    choices: [cluster, nodes, etcd]
    required: true
"""

EXAMPLES = """
- name: Greet the nodes
  hosts: "{{ groups | boatyard.kube.hosts_for('nodes') }}"
  tasks:
    - name: Ping
      ansible.builtin.ping:
"""

RETURN = """
_value:
  description: A host pattern.
  type: str
"""

from collections.abc import Callable, Mapping, Sequence

_GROUPS = {
    "cluster": ("kube_control_plane", "kube_node", "etcd"),
    "nodes": ("kube_control_plane", "kube_node"),
    "etcd": ("etcd", "kube_control_plane"),
}


def hosts_for(groups: Mapping[str, Sequence[str]], part: str) -> str:
    filled = [name for name in _GROUPS[part] if groups.get(name)]
    return ":".join(filled[:1] if part == "etcd" else filled) or "localhost"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"hosts_for": hosts_for}
