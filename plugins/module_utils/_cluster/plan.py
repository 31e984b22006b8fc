"""Joins the plans of a host's components into the steps that tasks name with their option `plan`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from .._base.errors import Problems
from .._components import crictl, pki
from .._components.common import releases
from .._components.common.context import HostContext
from .._components.common.definition import Hosts, Step, spec_step
from .._host.artifacts import ArtifactsSpec
from .._host.setup import Setup
from .._pki.model import Certificate, read_certificates
from . import host_setup, network_steps, node_check_steps, registry


def certificates(context: HostContext) -> list[Certificate]:
    return pki.with_declared(context, registry.certificates(context))


def setup(context: HostContext) -> Setup:
    return host_setup.setup(context, [certificate.owner for certificate in registry.certificates(context)])


def preparation(context: HostContext) -> ArtifactsSpec:
    components = registry.components(context)
    artifacts = [artifact for component in components for artifact in component.downloads.artifacts]
    flag_checks = [flag_check for component in components for flag_check in component.flag_checks]
    config_checks = [config_check for component in components for config_check in component.config_checks]
    commands = registry.commands(context)
    return ArtifactsSpec(
        releases.downloads(context, *artifacts, *commands),
        flag_checks,
        context.package_manager,
        config_checks,
        links=context.command_links({name: item.program(name) for item in commands for name in item.programs}),
        command_files=crictl.files(context) if context.member.node else [],
        program_checks=[program_check for component in components for program_check in component.program_checks],
        # On a host that runs a part of the cluster, no package comes before every host's flags have been checked.
        early_packages=[] if context.facts.in_cluster else setup(context).packages,
    )


def check(context: HostContext, problems: Problems) -> None:
    """Plans everything once, so that whatever a later task would refuse is refused now."""
    with problems.about():
        setup(context)
    for definition in registry.definitions_for(context):
        if definition.component:
            with problems.about():
                definition.component(context)
        definition.check(context, problems)
    with problems.about("pki_certificates or pki_kubeconfigs"):
        read_certificates(_certificate_options(context)["certificates"])


def warnings(context: HostContext) -> list[str]:
    return [warning for definition in registry.definitions_for(context) for warning in definition.warnings(context)]


def dry_run_steps(context: HostContext, is_primary: bool) -> dict[str, str]:
    """Returns the steps that every `bootstrap` runs on this host, each with its module."""
    return {
        name: step.module
        for steps in (_JOINT_STEPS, *(definition.steps for definition in registry.definitions_for(context)))
        for name, step in steps.items()
        if step.always_on.include(context, is_primary) and not step.is_idle(context)
    }


def _certificate_options(context: HostContext) -> dict[str, Any]:
    return {"certificates": [asdict(item) for item in certificates(context)]}


def _request_options(context: HostContext) -> dict[str, Any]:
    return {**_certificate_options(context), "renew": context.settings.pki.renew_all}


def _signing_options(context: HostContext) -> dict[str, Any]:
    return {**_certificate_options(context), **pki.cfssl_options(context.settings.pki)}


# These steps serve all of a host's components at once.
_JOINT_STEPS = {
    "downloads": spec_step("artifacts", preparation),
    "host": spec_step("host_setup", setup),
    "requests": Step("pki_request", _request_options),
    "signing": Step("pki_sign", _signing_options, always_on=Hosts.NONE),
    "certificates": Step("pki_install", _certificate_options, always_on=Hosts.NONE),
    **network_steps.STEPS,
    **node_check_steps.STEPS,
}
STEPS = {**_JOINT_STEPS, **{name: step for item in registry.DEFINITIONS for name, step in item.steps.items()}}
