"""With the CIS profile root owns every key, and systemd hands each unit a private copy of those that it needs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..._base import paths
from ..._host import units
from ..._host.component import Component
from .context import HostContext

_RECORD = "credentials"
_UNITS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
# A certificate is copied with its key, so that the pair still matches after a renewal has replaced both.
_COPIED = re.compile(
    rf"(?<![\w./-])(?:{paths.PKI}/[\w./-]+\.(?:crt|key|json)|{paths.KUBERNETES}/(?:controller-manager|scheduler)\.conf)"
    r"(?![\w./-])"
)


def are_used(context: HostContext) -> bool:
    return context.settings.kube.profile == "cis"


def root_owns_keys(context: HostContext) -> bool:
    """Returns False while a unit still opens its keys itself, since etcd does that for every new connection."""
    facts = context.facts
    return are_used(context) and all(
        _RECORD in facts.records.get(name, {}) for name in _UNITS if name in facts.components
    )


def path_in_unit(context: HostContext, name: str, path: str) -> str:
    return units.credential_path(name, path) if are_used(context) and _COPIED.fullmatch(path) else path


def loaded(context: HostContext, component: Component, keys: Sequence[str]) -> Component:
    """Makes the component's unit read copies. `keys` become root's once it runs that way."""
    if not are_used(context) or not component.files:
        return component
    service, *others = component.files
    copied = sorted(set(_COPIED.findall(service.content)))
    text = _COPIED.sub(lambda found: units.credential_path(component.name, found[0]), service.content)
    return replace(
        component,
        files=[replace(service, content=units.with_credentials(text, copied)), *others],
        kubeconfigs=[replace(kubeconfig, owner="") for kubeconfig in component.kubeconfigs],
        # A copy is made only at the start, so even a certificate that the program would reload needs a restart.
        inputs=sorted({*component.inputs, *copied}),
        root_keys=list(keys),
        records={**component.records, _RECORD: "systemd"},
    )
