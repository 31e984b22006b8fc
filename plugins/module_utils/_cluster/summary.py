"""The lines with which `bootstrap` ends. They claim only what the run has checked."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass

from .._base.errors import some
from .._components import pki
from .._components.common.context import HostContext, Member
from .tags import TAGS


@dataclass(frozen=True)
class Run:
    primary: str
    failed: list[str]
    is_limited: bool
    # These are the tags whose tasks have run.
    parts: list[str]
    check_mode: bool


def lines(context: HostContext, run: Run) -> list[str]:
    """`context` is that of the primary control plane."""
    members = sorted(context.members_of(context.play_hosts()), key=lambda found: (not found.control_plane, found.name))
    nodes = [_named(member) for member in members if member.node and member.registers]
    (config, copy), *_ = pki.kubeconfigs(context)
    # Without a control plane in the run, nothing has written the copy.
    if copy and os.path.exists(copy := os.path.abspath(os.path.expanduser(copy))):
        place, command = copy, f"kubectl --kubeconfig {shlex.quote(copy)} get nodes"
    else:
        place = f"{config.path} on the control planes" + ("" if copy else "; kube_admin_kubeconfig saves a copy here")
        command = f"sudo kubectl get nodes, on {run.primary}"
    if run.failed or run.check_mode:
        command = "fix the errors above, and run again" if run.failed else "run again without --check"
    return [
        _headline(context, run),
        f"{'Nodes in this run' if run.is_limited else 'Nodes'}: {some(nodes, 8) or 'none'}",
        f"API: {config.server}",
        f"Kubeconfig: {place}",
        f"Next: {command}",
    ]


def _headline(context: HostContext, run: Run) -> str:
    cluster = f"Kubernetes {context.settings.kube.version}"
    if run.failed:
        return f"{cluster}: the run failed on {some(run.failed)}."
    if run.check_mode:
        return f"{cluster}: this was check mode, so nothing has changed."
    if len(run.parts) < len(TAGS):
        return f"{cluster}: only the tasks tagged {', '.join(run.parts)} have run."
    if context.settings.kube.network == "none":
        return f"{cluster} is running. Its nodes are Ready only with a pod network of your own."
    return f"{cluster} is running, and {'these' if run.is_limited else 'its'} nodes are Ready."


def _named(member: Member) -> str:
    return f"{member.name} (control plane)" if member.control_plane else member.name
