"""The variables of the playbook `reboot`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.options import BOOLEAN, DURATION, TEXTS, option
from ..upgrade.checks import BATCH


@dataclass(frozen=True)
class RebootOptions:
    batch: str = option(BATCH, 1, "How many workers to reboot at a time, or a percentage.")
    only_if_needed: bool = option(BOOLEAN, False, "Whether to reboot only hosts whose kernel or packages call for it.")
    update_packages: bool = option(BOOLEAN, False, "Whether to update the distribution's packages on a drained host.")
    before_tasks: list[str] = option(TEXTS, [], "Task files on the controller, to run after a host's drain.")
    after_tasks: list[str] = option(
        TEXTS, [], "Task files on the controller, to run once a host is healthy again and before it is uncordoned."
    )
    drain: bool = option(BOOLEAN, True, "Whether a node is drained first.")
    drain_timeout: float = option(DURATION, "10m", "How long a node's pods may take to leave.")
    drain_force: bool = option(BOOLEAN, False, "Whether to lose pods that no controller would start again.")
    wait_for_pods: bool = option(BOOLEAN, True, "Whether the next host waits until a node's pods are replaced.")
    timeout: float = option(
        DURATION, "10m", "How long each of these may take: the reboot, becoming healthy, and replacing the pods."
    )
    allow_api_downtime: bool = option(
        BOOLEAN, False, "Whether to reboot the only control plane, or a member of an etcd of one or two."
    )
    ignore_health: bool = option(BOOLEAN, False, "Whether to start although units, etcd or nodes are unhealthy.")
    resume: bool = option(
        BOOLEAN, True, "Whether to skip the hosts that a run which did not end has rebooted within the last day."
    )
