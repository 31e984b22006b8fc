"""Lets an action plugin run modules on a host other than its task's, as delegate_to does for a whole task."""

from __future__ import annotations

import os
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.playbook.play_context import PlayContext
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import become_loader, connection_loader

from ..module_utils._base.errors import Failure, InvalidInput
from ._progress import printing_progress

_FOR_MODULES = ("inventory_hostname", "ansible_python_interpreter", "ansible_interpreter_python_fallback")


class DelegatedHost(ActionBase):
    def __init__(
        self, action: ActionBase, task_vars: Mapping[str, Any], host: str, become: bool, title: str = "the store's host"
    ) -> None:
        variables = _variables(task_vars["hostvars"], host)
        self._host, self._title = host, title
        self._variables = {name: variables[name] for name in _FOR_MODULES if name in variables}
        self._variables["ansible_facts"] = {}
        task = action._task.copy()
        task.delegate_to, task.become = None, become
        # The task's own context has the other host's address and login in it.
        context = PlayContext()
        context.remote_addr = variables["ansible_host"]
        context.timeout = action._play_context.timeout
        templar = action._templar.copy_with_new_env(available_variables=self._variables)
        # What --ask-pass and --ask-become-pass gave. The host's own variables win over it.
        typed = {"password": action._play_context.password, "become_pass": action._play_context.become_pass}
        keys = {"remote_user": task.remote_user, "become_user": task.become_user, "timeout": context.timeout, **typed}
        keys = {name: value for name, value in keys.items() if value}

        # Not the task's connection, which in ansible-core 2.22 is that of the task's own host.
        transport = variables.get("ansible_connection") or action._task.get_play().connection
        connection = connection_loader.get(transport, context)
        if connection is None:
            raise InvalidInput(f"store_host: the connection plugin of {host} is not installed")
        plugins = {"connection": connection, "shell": connection._shell}
        if become:
            plugins["become"] = become_loader.get(variables.get("ansible_become_method") or task.become_method)
            connection.set_become_plugin(plugins["become"])
        for kind, plugin in plugins.items():
            names = constants.config.get_plugin_vars(kind, plugin._load_name)
            plugin.set_options(keys, {name: variables[name] for name in names if name in variables})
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
        with self._reaching():
            self._connection.fetch_file(path, destination)

    def send(self, path: str) -> str:
        """Where it arrives, in the temporary folder."""
        folder = self.temporary_folder()
        with self._reaching():
            remote = str(self._transfer_file(path, os.path.join(folder, os.path.basename(path))))
        self._fixup_perms2([folder, remote], execute=False)
        return remote

    def printing_progress(self) -> AbstractContextManager[str]:
        return printing_progress(self._connection)

    def close(self) -> None:
        with suppress(Failure):
            self._remove_tmp_path(self._connection._shell.tmpdir)
        self._connection.close()

    def _low_level_execute_command(self, *args: Any, **options: Any) -> Any:
        # Ansible starts local modules in the playbook's folder, which for ours is inside the installed collection.
        if self.is_controller:
            options["chdir"] = os.getcwd()
        with self._reaching():
            return super()._low_level_execute_command(*args, **options)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except AnsibleConnectionFailure as error:
            # Ansible would blame the task's own host.
            raise Failure(f"{self._title} {self._host} is unreachable: {error.message}") from None


def _variables(hostvars: Mapping[str, Any], host: str) -> Mapping[str, Any]:
    """Each is templated only when it is read, since one that nothing needs may be undefined."""
    if host not in hostvars:
        raise InvalidInput(f"store_host: {host!r} is not in the inventory")
    # Pipelining keeps credentials out of a temporary file.
    forced: dict[str, Any] = {"inventory_hostname": host, "ansible_pipelining": True}
    if host == "localhost":
        # The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
        forced.update(ansible_connection="local", ansible_python_interpreter=sys.executable)
    return ChainMap(forced, hostvars[host], {"ansible_host": host})
