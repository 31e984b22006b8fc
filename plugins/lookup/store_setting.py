from __future__ import annotations

DOCUMENTATION = """
name: store_setting
short_description: A setting of a role that uses an image store, with what the role inherits
version_added: 0.1.0
author: The boatyard.kube maintainers
description:
  - The variable C(ROLE_SETTING), unless it is undefined or a survey's empty answer. Then C(restore) inherits from
    C(backup), and C(backup) and C(restore_images) inherit from C(export_images).
  - Beside a C(base_path) of the role's own, an empty C(storage) inherits nothing, and so is a folder.
  - The C(host) is at last V(localhost). Unless a role says otherwise, C(become) and the interpreter C(python) are that
    host's own, and not those that the inventory gives to the cluster.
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

from ..module_utils._base.values import as_boolean

_PARENTS = {
    "export_images": None,
    "preload_images": None,
    "restore_images": "export_images",
    "backup": "export_images",
    "restore": "backup",
}


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[Any]:
        if len(terms) != 2 or terms[0] not in _PARENTS:
            raise AnsibleError(f"Give a role and a setting. The roles are {', '.join(_PARENTS)}.")
        self._variables = variables
        role, setting = terms
        if setting == "host":
            return [self._host(role)]
        if setting == "python":
            # The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
            beside_ansible = variables["ansible_playbook_python"]
            return [self._of_host(role, "ansible_python_interpreter", beside_ansible, "auto_silent")]
        found = self._inherited(role, setting)
        if (setting, found) == ("become", ""):
            return [bool(as_boolean(self._of_host(role, "ansible_become", False, False)))]
        return [found]

    def _inherited(self, role: str, setting: str) -> Any:
        templar: Any = self._templar
        name, parent = f"{role}_{setting}", _PARENTS[role]
        if name in self._variables:
            own = templar.resolve_variable_expression(name)
            # For the other settings, null means none.
            if own != "" and (own is not None or setting not in ("base_path", "host", "become")):
                return own
            if setting == "storage" and parent and self._has_own_path(role, parent):
                return ""
        return self._inherited(parent, setting) if parent else ""

    def _has_own_path(self, role: str, parent: str) -> bool:
        return bool(self._inherited(role, "base_path") != self._inherited(parent, "base_path"))

    def _host(self, role: str) -> str:
        return str(self._inherited(role, "host") or "localhost")

    def _of_host(self, role: str, name: str, on_controller: Any, default: Any) -> Any:
        host, hosts = self._host(role), self._variables["hostvars"]
        if host == "localhost":
            return on_controller
        return hosts[host][name] if host in hosts and name in hosts[host] else default
