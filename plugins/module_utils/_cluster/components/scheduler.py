"""kube-scheduler."""

from __future__ import annotations

from ..._host.component import Component
from ..._pki.model import Certificate
from ..site import Site
from . import common


def certificates(site: Site) -> list[Certificate]:
    return common.controller_certificates("scheduler") if site.settings.scheduler.enabled else []


def component(site: Site) -> Component:
    options = site.settings.scheduler
    flags = {
        "authentication-kubeconfig": options.authentication_kubeconfig,
        "authorization-kubeconfig": options.authorization_kubeconfig,
        "secure-port": options.secure_port,
    }
    return common.controller(site, "scheduler", options, flags)
