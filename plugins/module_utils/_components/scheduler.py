"""kube-scheduler."""

from __future__ import annotations

from .._host.component import Component
from .._pki.model import Certificate
from .common import programs
from .common.context import HostContext


def certificates(context: HostContext) -> list[Certificate]:
    return programs.controller_certificates("scheduler") if context.settings.scheduler.enabled else []


def component(context: HostContext) -> Component:
    options = context.settings.scheduler
    flags = {
        "authentication-kubeconfig": options.authentication_kubeconfig,
        "authorization-kubeconfig": options.authorization_kubeconfig,
        "secure-port": options.secure_port,
    }
    return programs.controller(context, "scheduler", options, flags)
