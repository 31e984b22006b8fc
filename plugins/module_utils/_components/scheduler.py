"""kube-scheduler."""

from __future__ import annotations

from dataclasses import dataclass

from .._base.options import PATH, PORT, option
from .._host.component import Component
from .._pki.model import Certificate
from .common import programs
from .common.context import HostContext
from .common.definition import Definition, Hosts, component_step
from .common.immutable_settings import VERSION
from .common.options import ControllerOptions


@dataclass(frozen=True)
class SchedulerOptions(ControllerOptions):
    secure_port: int = option(PORT, 10259, "The port of its health and metrics endpoints.")
    authentication_kubeconfig: str = option(PATH, "", "For checking who calls those endpoints. By default its own.")
    authorization_kubeconfig: str = option(PATH, "", "For checking their rights. By default its own.")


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


DEFINITION = Definition(
    role="scheduler",
    options=SchedulerOptions,
    hosts=Hosts.CONTROL_PLANES,
    steps={"scheduler": component_step(component, immutable=[VERSION])},
    component=component,
    certificates=certificates,
    opens_files_as="kube-scheduler",
)
