"""Checks the variables of the kubelet's image credential providers in preflight. Their own role installs them."""

from __future__ import annotations

from dataclasses import dataclass

from .._base import values
from .._base.errors import Problems
from .._base.options import Kind, one_of, option
from .._kubelet.providers.declared import check_providers, names_in
from .common.context import HostContext
from .common.definition import Definition, Hosts


@dataclass(frozen=True)
class ProviderOptions:
    """The role reads and documents its own variables. These are here to be checked before anything changes."""

    providers: object = option(Kind(values.plain), None, "")
    state: str = option(one_of("present", "absent"), "present", "")


def check(context: HostContext, problems: Problems) -> None:
    settings = context.settings
    options: ProviderOptions = settings.credential_provider
    if not options.providers:
        return
    with problems.about("credential_provider_providers"):
        if options.state == "absent":
            names_in(options.providers)
        else:
            check_providers(options.providers, settings.kubelet_version, settings.kubelet_gates)


DEFINITION = Definition(
    role="credential_provider",
    options=ProviderOptions,
    hosts=Hosts.NODES,
    check=check,
)
