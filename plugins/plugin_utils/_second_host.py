"""Lets an action plugin run modules on a host other than its task's, as delegate_to does for a whole task."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.playbook.play_context import PlayContext
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import become_loader, connection_loader

from ..module_utils._base.errors import InvalidInput


class SecondHost(ActionBase):
    def __init__(self, action: ActionBase, task_vars: Mapping[str, Any], host: str, become: bool) -> None:
        self._variables = _variables(task_vars, host)
        task = action._task.copy()
        task.delegate_to, task.become = None, become
        # The task's own context has the other host's address and login in it.
        context = PlayContext()
        context.remote_addr = self._variables["ansible_host"]
        context.timeout = action._play_context.timeout
        templar = action._templar.copy_with_new_env(available_variables=self._variables)
        # What --ask-pass and --ask-become-pass gave. The host's own variables win over it.
        typed = {"password": action._play_context.password, "become_pass": action._play_context.become_pass}
        keys = {"remote_user": task.remote_user, "become_user": task.become_user, "timeout": context.timeout, **typed}
        keys = {name: value for name, value in keys.items() if value}

        connection = connection_loader.get(self._variables.get("ansible_connection") or task.connection, context)
        if connection is None:
            raise InvalidInput(f"store_host: the connection plugin of {host} is not installed")
        plugins = {"connection": connection, "shell": connection._shell}
        if become:
            plugins["become"] = become_loader.get(self._variables.get("ansible_become_method") or task.become_method)
            connection.set_become_plugin(plugins["become"])
        for kind, plugin in plugins.items():
            names = constants.config.get_plugin_vars(kind, plugin._load_name)
            plugin.set_options(keys, {name: self._variables[name] for name in names if name in self._variables})
        super().__init__(task, connection, context, action._loader, templar)

    @property
    def is_controller(self) -> bool:
        return bool(self._connection.transport == "local")

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        raise NotImplementedError("it is no task of its own")

    def execute(self, module: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(self._execute_module(module, dict(arguments), task_vars=self._variables))

    def temporary_folder(self) -> str:
        """Removed by close."""
        return str(self._connection._shell.tmpdir or self._make_tmp_path())

    def fetch(self, path: str, destination: str) -> None:
        self._connection.fetch_file(path, destination)

    def close(self) -> None:
        self._remove_tmp_path(self._connection._shell.tmpdir)
        self._connection.close()

    def _low_level_execute_command(self, *args: Any, **options: Any) -> Any:
        # Ansible starts local modules in the playbook's folder, which for ours is inside the installed collection.
        if self.is_controller:
            options["chdir"] = os.getcwd()
        return super()._low_level_execute_command(*args, **options)


def _variables(task_vars: Mapping[str, Any], host: str) -> dict[str, Any]:
    hostvars = task_vars["hostvars"]
    if host not in hostvars:
        raise InvalidInput(f"store_host: {host!r} is not in the inventory")
    own = hostvars[host]
    variables = {"ansible_host": host, **{name: own[name] for name in own if name.startswith("ansible_")}}
    if host == "localhost":
        # The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
        variables.update(ansible_connection="local", ansible_python_interpreter=sys.executable)
    # Pipelining keeps credentials out of a temporary file.
    facts = dict(variables.get("ansible_facts") or {})
    return {**variables, "inventory_hostname": host, "ansible_facts": facts, "ansible_pipelining": True}
