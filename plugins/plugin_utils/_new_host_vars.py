"""The variables of a machine that is in no inventory: those that a new host of some groups would have."""

from __future__ import annotations

from typing import Any

from ..module_utils._base import values
from ..module_utils._base.errors import Problems, suggestion
from ..module_utils._userdata.role_options import WORKERS
from ..module_utils._userdata.variables import NODE_VARIABLES
from ._planning import PlanningAction

_NAME = "boatyard-new-host"
# These variables are left out, because each machine finds its own name and addresses.
_OF_ONE_HOST = {"kube_node_name", "kubelet_node_ips", "proxy_hostname", "proxy_bind_address"}


def variables_of(groups: list[str], action: PlanningAction, subject: str) -> dict[str, Any]:
    problems, known, wanted = Problems(), action.inventory_groups(), ["all", *groups]
    for name in wanted:
        if name not in known and name != WORKERS:
            problems.add(f"{subject}: the inventory has no group {name!r}{suggestion(name, known)}")
    available = action.variables_of_new_host(_NAME, (known[name] for name in wanted if name in known))
    given = values.plain(action.resolved(NODE_VARIABLES - _OF_ONE_HOST, problems, available))
    for name in (name for name, value in given.items() if _NAME in str(value)):
        problems.add(f"{name}: it is made from inventory_hostname, which a machine outside the inventory lacks")
    problems.raise_if_any()
    own = {name: value for name, value in given.items() if not values.is_unset(value)}
    # If this run has read the cluster, the machine gets its versions.
    running = {name: release for name, release in action.chosen_versions().versions.items() if name in NODE_VARIABLES}
    # The network is named even where it is the default, or Flatcar would go without one.
    return {"kube_network": "routed", **running, **own}
