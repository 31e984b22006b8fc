"""Runs the image_export module so that its secrets neither show nor corrupt its result."""

from __future__ import annotations

import os
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._images.sealing import seal
from ..modules.image_export import ARGUMENT_SPEC


class ActionModule(ActionBase):
    _supports_async = True

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        arguments = seal(self._task.args, ARGUMENT_SPEC)
        result.update(self._execute_module(module_args=arguments, task_vars=task_vars, wrap_async=in_background))
        # It would show a secret given under a misspelt name.
        result.pop("invocation", None)
        if not in_background:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result

    def _low_level_execute_command(self, *args: Any, **options: Any) -> Any:
        # Ansible starts local modules in the playbook's folder, which for ours is inside the installed collection.
        if self._connection.transport == "local":
            options["chdir"] = os.getcwd()
        return super()._low_level_execute_command(*args, **options)
