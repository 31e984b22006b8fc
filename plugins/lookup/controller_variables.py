from __future__ import annotations

DOCUMENTATION = """
name: controller_variables
short_description: The variables of roles that this host must take from localhost
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - The playbooks that work on a store run on C(localhost). When C(--limit) leaves that out, another host stands in, and
    this finds the variables in which it differs. It fails for one that only that host has.
  - If C(localhost) is given no store, the run has only the limit's variables to go by, and nothing is returned.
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
  description: Their names.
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
_NAMING_A_STORE = ("_base_path", "_definition", "_reach")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[str]:
        host, hostvars = variables["inventory_hostname"], variables["hostvars"]
        if host == _CONTROLLER:
            return []
        names = sorted(name for name in documented() if name.startswith(tuple(f"{role}_" for role in terms)))
        own, controllers = hostvars[host], hostvars[_CONTROLLER]
        if not any(name in controllers for name in names if name.endswith(_NAMING_A_STORE)):
            return []
        differing = [name for name in names if self._differs(name, own, controllers)]
        if own_only := [name for name in differing if name not in controllers]:
            raise AnsibleError(
                f"{some(own_only)} is set for {host} and not for localhost, so it would count only with this limit; "
                "set it for the group all"
            )
        if differing:
            Display().warning(f"{some(differing)} of {host} has no effect; this playbook takes that of localhost")
        return differing

    def _differs(self, name: str, own: Mapping[str, Any], controllers: Mapping[str, Any]) -> bool:
        if name not in own:
            return name in controllers
        templar: Any = self._templar
        # A variable of the play hides both hosts' own.
        is_hidden = templar.resolve_variable_expression(name) != own[name]
        return not is_hidden and (name not in controllers or own[name] != controllers[name])
