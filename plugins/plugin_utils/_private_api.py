"""Every use of Ansible's private API on the controller. On hosts there is one more, in module_utils/_adapter.py.

tests/integration/packaging/test_private_api.py runs them on the oldest and the newest ansible-core.
"""

from __future__ import annotations

import gc
import os
import re
import sys
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.executor.process import worker
from ansible.executor.task_executor import TaskExecutor
from ansible.inventory.host import Host
from ansible.playbook.play_context import PlayContext
from ansible.plugins import loader
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import become_loader, connection_loader

from ..module_utils._base import timeouts, values
from ..module_utils._base.errors import Failure, InvalidInput, about
from ._progress import printing_progress

_FOR_MODULES = ("inventory_hostname", "ansible_python_interpreter", "ansible_interpreter_python_fallback")
_NO_BECOME_PROMPT = "waiting for (privilege escalation prompt|become success or become password prompt)"
_SUDO_RS = (
    "If the host's sudo is sudo-rs, as from Ubuntu 25.10, Ansible does not recognise its password prompt: "
    "set ansible_become_exe to sudo.ws, or let the user sudo without a password"
)


# With this in its result, a task's failure is printed as indented JSON, so each item of a list has a line of its own.
INDENTED_RESULT = {"_ansible_verbose_always": True}


def run_folder() -> str:
    """Returns the folder that Ansible makes for this run. Asking the configuration would make a new one each time."""
    return str(vars(constants)["DEFAULT_LOCAL_TMP"])


class BaseAction(ActionBase):
    # Ansible starts a local module in the playbook's folder, which for ours is inside the installed collection.
    runs_in_working_directory = False

    @property
    def task_id(self) -> str:
        return str(self._task._uuid)

    @property
    def is_controller(self) -> bool:
        return bool(self._connection.transport == "local")

    def pass_on_timeout_factor(self, variables: Mapping[str, Any]) -> None:
        """Adds `kube_timeout_factor` to the environment of every module that this action runs."""
        if timeouts.VARIABLE not in variables:
            return
        with about(timeouts.VARIABLE):
            try:
                value = self._templar.resolve_variable_expression(timeouts.VARIABLE)
            except AnsibleError as error:
                raise InvalidInput(error.message) from error
            added = {} if values.is_unset(value) else {timeouts.ENVIRONMENT: str(timeouts.read_factor(value))}
        given = self._task.environment or []
        self._task.environment = [*(given if isinstance(given, list) else [given]), added]

    def temporary_folder(self) -> str:
        return str(self._connection._shell.tmpdir or self._make_tmp_path()).rstrip("/")

    def upload(self, files: Mapping[str, str]) -> str:
        """Sends the controller's files, by the name that each is to have, to the temporary folder, and returns that."""
        folder = self.temporary_folder()
        sent = [self._transfer_file(path, f"{folder}/{name}") for name, path in files.items()]
        self._fixup_perms2([folder, *sent], execute=False)
        return folder

    def find_file(self, name: str) -> str:
        """Finds a file on the controller as `copy` does, and decrypts a vaulted one. Raises AnsibleError."""
        return str(self._loader.get_real_file(self._find_needle("files", name)))

    def remove_temporary_folder(self) -> None:
        self._remove_tmp_path(self._connection._shell.tmpdir)

    def inventory_groups(self) -> Mapping[str, Any]:
        return dict(self._task.get_variable_manager()._inventory.groups)

    def variables_of_host(self, name: str) -> dict[str, Any]:
        """Returns what this task would see on that host. Unlike hostvars, it has the play's variables too."""
        manager = self._task.get_variable_manager()
        host = manager._inventory.get_host(name)
        if host is None:
            raise InvalidInput(f"{name} is not in the inventory")
        return dict(manager.get_vars(play=self._task.get_play(), host=host, task=self._task))

    def variables_of_new_host(self, name: str, groups: Iterable[Any]) -> dict[str, Any]:
        host = Host(name)
        for group in groups:
            # The group does not learn of the host, so no later play finds it.
            host.add_group(group)
        return dict(self._task.get_variable_manager().get_vars(play=self._task.get_play(), host=host, task=self._task))

    def _configure_module(self, *args: Any, **options: Any) -> Any:
        # Ansible parses every file that the module imports, and the garbage collector would keep scanning those trees.
        gc.disable()
        try:
            return super()._configure_module(*args, **options)
        finally:
            gc.enable()

    def _low_level_execute_command(self, *args: Any, **options: Any) -> Any:
        if self.runs_in_working_directory and self.is_controller:
            options["chdir"] = os.getcwd()
        try:
            return super()._low_level_execute_command(*args, **options)
        except AnsibleConnectionFailure as error:
            if not re.search(_NO_BECOME_PROMPT, error.message):
                raise
            raise AnsibleConnectionFailure(f"{error.message.rstrip(': .')}. {_SUDO_RS}") from None


class PlayHost(BaseAction):
    """Lets an action run modules on another host, with the login and the variables that its task would have there."""

    def __init__(self, action: BaseAction, host: str) -> None:
        self._variables = variables = action.variables_of_host(host)
        templar = action._templar.copy_with_new_env(available_variables=variables)
        task, engine = action._task.copy(), templar._engine
        task.delegate_to = None
        # The action's context has its own host's address and login in it, and the worker's has only the command line's.
        process: Any = worker.current_worker
        context = process._play_context.set_task_and_variable_override(task, variables, engine)
        context.post_validate(engine)
        context.remote_addr = context.remote_addr or host
        # The executor's own methods choose and configure the plugins, so that the host is reached as by any task.
        executor: Any = object.__new__(TaskExecutor)
        vars(executor).update(_task=task, _play_context=context, _shared_loader_obj=loader)
        transport = templar.template(variables.get("ansible_connection")) or action._task.get_play().connection
        executor._connection = executor._get_connection(variables, engine, transport)
        executor._set_connection_options(variables, engine)
        super().__init__(task, executor._connection, context, action._loader, templar)

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        raise NotImplementedError("it is no task of its own")

    def execute(self, module: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(self._execute_module(module, dict(arguments), task_vars=self._variables))

    def close(self) -> None:
        with suppress(AnsibleConnectionFailure):
            self.cleanup()
        self._connection.close()


class DelegatedHost(BaseAction):
    """Lets an action run modules on a host other than its task's, as delegate_to does for a whole task."""

    runs_in_working_directory = True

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
        # These come from --ask-pass and --ask-become-pass. The host's own variables override them.
        typed = {"password": action._play_context.password, "become_pass": action._play_context.become_pass}
        keys = {"remote_user": task.remote_user, "become_user": task.become_user, "timeout": context.timeout, **typed}
        keys = {name: value for name, value in keys.items() if value}

        # The play's connection is used, because in ansible-core 2.22 the task's is that of the task's own host.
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

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        raise NotImplementedError("it is no task of its own")

    def execute(self, module: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(self._execute_module(module, dict(arguments), task_vars=self._variables))

    def fetch(self, path: str, destination: str) -> None:
        with self._reaching():
            self._connection.fetch_file(path, destination)

    def send(self, path: str) -> str:
        """Returns the file's path in the temporary folder, which `close` removes."""
        name = os.path.basename(path)
        with self._reaching():
            return f"{self.upload({name: path})}/{name}"

    def printing_progress(self) -> AbstractContextManager[str]:
        return printing_progress(self._connection)

    def close(self) -> None:
        with suppress(Failure):
            self.remove_temporary_folder()
        self._connection.close()

    def _low_level_execute_command(self, *args: Any, **options: Any) -> Any:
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
    """Returns the host's variables. Each is templated only when it is read, since an unused one may be undefined."""
    if host not in hostvars:
        raise InvalidInput(f"store_host: {host!r} is not in the inventory")
    # Pipelining keeps credentials out of a temporary file.
    forced: dict[str, Any] = {"inventory_hostname": host, "ansible_pipelining": True}
    if host == "localhost":
        # The libraries are installed beside Ansible, whatever interpreter the inventory names for all hosts.
        forced.update(ansible_connection="local", ansible_python_interpreter=sys.executable)
    return ChainMap(forced, hostvars[host], {"ansible_host": host})
