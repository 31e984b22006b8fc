"""Helpers for the actions that run modules on a store's host."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ..module_utils._base import values
from ..module_utils._base.errors import Failure, InvalidInput, about
from ..module_utils._base.no_log import wrap_secrets
from ..module_utils._base.task_options import tidied
from ..module_utils._operations.backup import snapshot_file
from ._controller_credentials import with_controller_credentials
from ._planning import PlanningAction, Result
from ._private_api import DelegatedHost
from ._run_state import path_of

RESTORE_STATE, RESTORE_PLAN = "boatyard_restore_state", "boatyard_restore_plan"


def staging_path() -> str:
    """Returns where the controller keeps the encrypted snapshot on its way between etcd and the store."""
    return path_of(snapshot_file.NAME)


def read_boolean(args: Mapping[str, Any], name: str, variable: str) -> bool:
    with about(variable):
        return not values.is_unset(args.get(name)) and values.boolean(args[name])


def store_host(action: PlanningAction, args: Mapping[str, Any], prefix: str) -> DelegatedHost:
    if values.is_unset(args["store"].get("base_path")):
        raise InvalidInput(f"{prefix}base_path: name the folder of the store, or its prefix in the bucket")
    name = "localhost" if values.is_unset(args["store_host"]) else args["store_host"]
    return DelegatedHost(action, action.variables, name, read_boolean(args, "store_become", f"{prefix}become"))


def for_store(host: DelegatedHost, options: Mapping[str, Any], spec: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the arguments for a module on the store's host, with their secrets wrapped."""
    given = {name: value for name, value in tidied(options, spec).items() if value not in ({}, [])}
    return wrap_secrets(given if host.is_controller else with_controller_credentials(given, spec, os.environ), spec)


def succeeded(answer: Result, prefix: str = "") -> Result:
    if answer.get("failed"):
        raise Failure(f"{prefix}{answer.get('msg')} {answer.get('module_stderr', '')}".strip())
    return answer
