"""The one place where the domain packages meet AnsibleModule."""

from __future__ import annotations

import importlib.util
import os
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.parameters import remove_values
from ansible.module_utils.common.respawn import has_respawned, probe_interpreters_for_module, respawn_module

from ._base import logs, task_options, timeouts
from ._base.errors import Failure, Problems, explained
from ._base.libraries import MissingPyYaml
from ._host import packages
from ._host.module_call import ModuleCall

# The action plugin `planned` replaces `plan` by the other options.
PLAN_OPTION = {"plan": {"type": "str"}}
# `spec` is one JSON text, so that no_log hides all of it and masks no ordinary word in the result.
PLANNED_SPEC = {**PLAN_OPTION, "spec": {"type": "str", "no_log": True}}
# If a module returns `needs_turn`, `planned` runs it again with this option, one host at a time.
ROLLING_RESTART_OPTION = {"in_turn": {"type": "bool", "default": False}}
_PYYAML = {"apt": "python3-yaml", "dnf": "python3-pyyaml"}

Work = Callable[[ModuleCall], Mapping[str, Any]]


class _Module(AnsibleModule):
    params: dict[str, Any]

    def __init__(self, argument_spec: Mapping[str, Any], **rules: Any) -> None:
        self.problems = Problems()
        AnsibleModule.__init__(self, argument_spec=dict(argument_spec), supports_check_mode=True, **rules)

    def _load_params(self) -> None:
        # This is the only hook between reading the parameters and validating them.
        AnsibleModule._load_params(self)
        exclusive = [name for group in self.mutually_exclusive or () for name in group]
        self.params = task_options.for_module(self.params, self.argument_spec, self.problems, exclusive)


def run_module(work: Work, argument_spec: Mapping[str, Any], **rules: Any) -> None:
    """Runs `work` and ends the process with its result. `rules` are AnsibleModule's, such as required_one_of."""
    module = _Module(argument_spec, **rules)
    call = ModuleCall(dict(module.params), module.check_mode, module._diff, module.warn)
    try:
        module.problems.raise_if_any()
        # A bad factor is refused before the work begins, and not at its first wait.
        timeouts.factor()
        result = dict(work(call))
    except MissingPyYaml as missing:
        module.fail_json(msg=str(missing))
    except Failure as failure:
        module.fail_json(msg=str(failure), **_log_of(failure, module), **failure.result)
    except OSError as error:
        module.fail_json(msg=explained(error))
    except Exception as error:
        # Ansible would return no message, and an action that called this module would have no cause to give.
        module.fail_json(msg=f"a bug in boatyard.kube ({type(error).__name__}: {error})", exception=error)
    if not call.diff:
        result.pop("diff", None)
    module.exit_json(**result)


def _log_of(failure: BaseException | None, module: AnsibleModule) -> dict[str, Any]:
    """Ansible prints `msg` twice, the second time as JSON. It prints an exception's text once, in its own lines."""
    while isinstance(failure, Failure) and not failure.log:
        failure = failure.__cause__
    if not isinstance(failure, Failure):
        return {}
    # Ansible masks secrets in the result, but not in the exception.
    log = logs.tail(remove_values(failure.log, module.no_log_values))
    return {"exception": Exception(f"the log of the failure ends:\n{textwrap.indent(log, '    ')}")}


def installing_pyyaml(work: Work) -> Work:
    """Installs the distribution's PyYAML when `work` meets a file that is not JSON. Our own files all are."""

    def run(call: ModuleCall) -> Mapping[str, Any]:
        try:
            return work(call)
        except MissingPyYaml:
            prefer_python_with("yaml")
            manager = packages.find_manager()
            if not manager or os.geteuid() != 0:
                raise
        packages.ensure(manager, [_PYYAML[manager]], {}, call.changes)
        if call.check_mode:
            call.warn("the host has a file in YAML, so the other changes are known only once PyYAML is installed")
            return call.changes.result()
        importlib.invalidate_caches()
        prefer_python_with("yaml")
        return work(call)

    return run


def prefer_python_with(library: str) -> None:
    """Ansible picks a host's newest Python, but the distribution's packages are for its own."""
    if importlib.util.find_spec(library) is None and not has_respawned():
        # zoneinfo came with Python 3.9, the oldest that this code runs on.
        system = probe_interpreters_for_module(["/usr/bin/python3"], f"{library}, zoneinfo")
        if system:
            respawn_module(system)
