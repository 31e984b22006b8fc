from __future__ import annotations

DOCUMENTATION = """
name: members
short_description: The inventory names of a cluster's control planes or etcd hosts
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Reads C(kube_control_plane_hosts) and C(kube_etcd_hosts) as the roles do. Where the first is not defined, the groups
    C(kube_control_plane) and C(etcd) are used.
options:
  _terms:
    description: V(control_plane), V(etcd) or both. The second is empty where etcd runs on the control planes.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show the hosts that hold the cluster's state
  ansible.builtin.debug:
    msg: "{{ query('boatyard.kube.members', 'control_plane', 'etcd') }}"
"""

RETURN = """
_list:
  description: The hosts' names, each once.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._base import values
from ..plugin_utils._inventory import with_groups

_VARIABLES = {"control_plane": "kube_control_plane_hosts", "etcd": "kube_etcd_hosts"}


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        if unknown := [term for term in terms if term not in _VARIABLES]:
            raise AnsibleError(f"{unknown[0]!r} is neither control_plane nor etcd")
        templar: Any = self._templar
        given = {name: templar.resolve_variable_expression(name) for name in _VARIABLES.values() if name in variables}
        lists = with_groups(given, variables["inventory_hostname"], variables["groups"])
        hosts = (host for term in terms for host in values.items(values.plain(lists.get(_VARIABLES[term]) or [])))
        return list(dict.fromkeys(map(str, hosts)))
