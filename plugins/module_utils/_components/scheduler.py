"""kube-scheduler."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from .._base import values
from .._base.errors import InvalidInput, about
from .._base.options import PATH, PORT, option
from .._host import config_trial
from .._host.component import Component
from .._host.flag_check import FlagCheck
from .._pki.model import Certificate
from .common import config_files, credentials, metrics, programs
from .common.config_files import ConfigFile, Document
from .common.context import HostContext
from .common.definition import Definition, Hosts, Requirements, component_step
from .common.immutable_settings import VERSION
from .common.options import ControllerOptions
from .common.settings import Settings

USER = "kube-scheduler"
CONFIG = ConfigFile("scheduler_config", "KubeSchedulerConfiguration", "scheduler-config", "config")
_API_VERSION = "kubescheduler.config.k8s.io/v1"
_DEFAULT_PROFILE = "default-scheduler"
# With a configuration file the scheduler ignores these flags, for the fields beside them.
_IGNORED_FLAGS = {
    "config": "the variable alone",
    "contention-profiling": "enableContentionProfiling",
    "kube-api-burst": "clientConnection.burst",
    "kube-api-content-type": "clientConnection.contentType",
    "kube-api-qps": "clientConnection.qps",
    "kubeconfig": "clientConnection.kubeconfig",
    "profiling": "enableProfiling",
}


@dataclass(frozen=True)
class SchedulerOptions(ControllerOptions):
    secure_port: int = option(PORT, 10259, "The port of its health and metrics endpoints.")
    authentication_kubeconfig: str = option(PATH, "", "For checking who calls those endpoints. By default its own.")
    authorization_kubeconfig: str = option(PATH, "", "For checking their rights. By default its own.")
    config: object = option(
        config_files.SOURCE, None, "A KubeSchedulerConfiguration: a mapping, YAML text, or a file on the controller."
    )


def certificates(context: HostContext) -> list[Certificate]:
    options = context.settings.scheduler
    return programs.controller_certificates("scheduler", metrics.sans(context, options)) if options.enabled else []


def requirements(context: HostContext) -> Requirements:
    endpoints = metrics.of_controller(context, context.settings.scheduler)
    return Requirements(listeners=metrics.listeners(endpoints, USER))


def component(context: HostContext) -> Component:
    options = context.settings.scheduler
    flags: dict[str, Any] = {
        "authentication-kubeconfig": options.authentication_kubeconfig,
        "authorization-kubeconfig": options.authorization_kubeconfig,
        "secure-port": options.secure_port,
    }
    if not (options.enabled and options.config):
        return programs.controller(context, "scheduler", options, flags)
    given = CONFIG.read(options.config)
    extra = {flag for flag, value in programs.extra_args(context, options).items() if value is not None}
    for flag in sorted(extra & _IGNORED_FLAGS.keys()):
        raise InvalidInput(
            f"scheduler_extra_args: {flag} has no effect with scheduler_config; use {_IGNORED_FLAGS[flag]}"
        )
    with about(f"{CONFIG.variable}: leaderElection"):
        if "leaderElect" in values.mapping(given.get("leaderElection") or {}):
            flags["leader-elect"] = None
    planned = programs.controller(context, "scheduler", options, {**flags, CONFIG.flag: CONFIG.path})
    own = planned.kubeconfigs[0].path
    document = _completed(context, given, own)
    file = CONFIG.file(document, _API_VERSION, USER)
    check, kubeconfig = planned.flag_checks[0], document["clientConnection"]["kubeconfig"]
    gates = [arg for arg in check.args if arg.startswith(("--feature-gates=", "--emulated-version="))]
    staged = [*planned.files[1:], file, config_trial.kubeconfig(kubeconfig)]
    trial = FlagCheck(
        CONFIG.variable, check.program, [*gates, f"--config={file.path}"], config_trial.SCHEDULER_STOPPER, staged
    )
    return replace(
        planned,
        files=[*planned.files, file],
        inputs=[*planned.inputs, *config_files.named_paths(given)],
        flag_checks=[check, trial],
    )


def _completed(context: HostContext, given: Document, own_kubeconfig: str) -> Document:
    with about(f"{CONFIG.variable}: clientConnection"):
        connection = values.mapping(given.get("clientConnection") or {})
    kubeconfig = str(connection.get("kubeconfig") or own_kubeconfig)
    if kubeconfig == own_kubeconfig:
        kubeconfig = credentials.path_in_unit(context, USER, kubeconfig)
    profiles = CONFIG.entries(given, "profiles")
    # Without this profile, no pod that names no scheduler would be placed, CoreDNS's among them.
    if all(profile.get("schedulerName", _DEFAULT_PROFILE) != _DEFAULT_PROFILE for profile in profiles):
        profiles = [{"schedulerName": _DEFAULT_PROFILE}, *profiles]
    return {
        "enableProfiling": False,
        **given,
        "clientConnection": {**connection, "kubeconfig": kubeconfig},
        "profiles": profiles,
    }


def other_inputs(settings: Settings) -> dict[str, Any]:
    return {
        CONFIG.variable: CONFIG.read(settings.scheduler.config),
        "apiserver_client_ca_file": settings.apiserver.client_ca_file,
    }


DEFINITION = Definition(
    role="scheduler",
    options=SchedulerOptions,
    hosts=Hosts.CONTROL_PLANES,
    steps={"scheduler": component_step(component, immutable=[VERSION])},
    component=component,
    certificates=certificates,
    requirements=requirements,
    opens_files_as=USER,
    other_inputs=other_inputs,
)
