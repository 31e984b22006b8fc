"""Asks the store that the playbook `backup` writes to for its newest backup."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from ..module_utils._base import codec, values
from ..module_utils._base.errors import Failure
from ..module_utils._operations.status.last_backup import LastBackup
from ._image_roles import RoleVariables
from ._planning import PlanningAction
from ._store_host import for_store, store_host, succeeded

_ROLE = _DEFAULT_NAME = "backup"


class _HostVariables(RoleVariables):
    """Reads a host's entry in hostvars, which templates each value by itself."""

    def own(self, role: str, name: str) -> Any:
        return self._variables.get(f"{role}_{name}", "")


def read(action: PlanningAction, templar: Templar, spec: Mapping[str, Any]) -> LastBackup | None:
    """`spec` is that of the module backup_info. Returns None if no store is set, and any failure in the result."""
    name = _DEFAULT_NAME
    try:
        role = _as_backup_has_them(action.variables, templar)
        if values.is_unset(role.setting(_ROLE, "base_path")):
            return None
        name = values.text(role.own(_ROLE, "name") or name)
        args = role.fill({"store": {"name": name}}, spec)
        with closing(store_host(action, args, "backup_")) as store:
            options = for_store(store, args["store"], spec)
            answer = succeeded(store.execute("boatyard.kube.internal.backup_info", options))
    except (Failure, AnsibleError) as error:
        return LastBackup(name, error=str(error))
    return codec.loads(LastBackup, answer["found"])


def _as_backup_has_them(own: Mapping[str, Any], templar: Templar) -> RoleVariables:
    """The playbook `backup` reads the variables of localhost. A play's own variable comes before those."""
    hostvars = own["hostvars"]
    added = {"__options_from_role": _ROLE, "hostvars": hostvars}
    in_play = RoleVariables(templar, {**own, **added})
    of_host, of_localhost = (
        _HostVariables(templar, ChainMap(added, hostvars[host])) for host in (own["inventory_hostname"], "localhost")
    )
    is_overridden = in_play.setting(_ROLE, "base_path") != of_host.setting(_ROLE, "base_path")
    return in_play if is_overridden or values.is_unset(of_localhost.setting(_ROLE, "base_path")) else of_localhost
