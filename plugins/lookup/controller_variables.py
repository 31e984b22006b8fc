from __future__ import annotations

DOCUMENTATION = """
name: controller_variables
short_description: The variables of roles that this host must take from localhost
version_added: 0.2.0
author: The boatyard.kube maintainers
description:
  - The playbooks that work on a store run on C(localhost). When C(--limit) leaves that out, another host stands in.
    This lookup finds the variables that differ between the two. It fails for a variable that only the other host has.
  - If no variable of C(localhost) names a store, nothing is returned, and the other host's variables apply.
options:
  _terms:
    description: The names of the roles.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show the variables of backup that this host has of its own
  ansible.builtin.debug:
    msg: "{{ query('boatyard.kube.controller_variables', 'backup', 'export_images') }}"
"""

RETURN = """
_list:
  description: The names of the variables.
  type: list
  elements: str
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..module_utils._base.errors import some
from ..plugin_utils._typos import documented

_CONTROLLER = "localhost"
_STORE_SUFFIXES = ("_base_path", "_definition", "_reach")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        host, hostvars = variables["inventory_hostname"], variables["hostvars"]
        if host == _CONTROLLER:
            return []
        names = sorted(name for name in documented() if name.startswith(tuple(f"{role}_" for role in terms)))
        own, of_localhost = hostvars[host], hostvars[_CONTROLLER]
        if not any(name in of_localhost for name in names if name.endswith(_STORE_SUFFIXES)):
            return []
        differing = [name for name in names if self._differs(name, own, of_localhost)]
        if own_only := [name for name in differing if name not in of_localhost]:
            raise AnsibleError(
                f"{some(own_only)} is set for {host} and not for localhost, so it would count only with this limit; "
                "set it for the group all"
            )
        if differing:
            Display().warning(f"{some(differing)} of {host} has no effect; this playbook takes that of localhost")
        return differing

    def _differs(self, name: str, own: Mapping[str, Any], of_localhost: Mapping[str, Any]) -> bool:
        if name not in own:
            return name in of_localhost
        templar: Any = self._templar
        # A play variable overrides the values of both hosts, so their difference has no effect.
        is_overridden = templar.resolve_variable_expression(name) != own[name]
        return not is_overridden and (name not in of_localhost or own[name] != of_localhost[name])
