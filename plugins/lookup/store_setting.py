from __future__ import annotations

DOCUMENTATION = """
name: store_setting
short_description: A setting of a role that uses an image store, with what the role inherits
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - Returns the variable C(ROLE_SETTING), unless it is undefined or a survey's empty answer. In that case C(restore)
    inherits from C(backup), and C(backup) and C(restore_images) inherit from C(export_images).
  - Beside a C(base_path) of the role's own, an empty C(storage) inherits nothing, and so is a folder.
  - If no role names a C(host), it is V(localhost). Unless a role says otherwise, C(become) and the interpreter
    C(python) are that host's own, and not those that the inventory gives to the cluster.
options:
  _terms:
    description: The role and the setting.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show where a restore would look for backups
  ansible.builtin.debug:
    msg: "{{ lookup('boatyard.kube.store_setting', 'restore', 'base_path') }}"
"""

RETURN = """
_raw:
  description: The value, or empty text if no role has one.
  type: raw
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils._image_roles import ROLES, RoleVariables


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        if len(terms) != 2 or terms[0] not in ROLES:
            raise AnsibleError(f"Give a role and a setting. The roles are {', '.join(ROLES)}.")
        templar: Any = self._templar
        return [RoleVariables(templar, variables).setting(*terms)]
