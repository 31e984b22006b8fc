"""With the CIS profile root owns every key, and systemd hands each unit a private copy of those that it needs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..._base import paths
from ..._base.errors import Problems
from ..._host import units
from ..._host.component import Component
from ..._pki.model import CLUSTER_CA, ENCRYPTION_CONFIG, SERVICE_ACCOUNT_KEY
from .context import HostContext

# The default profile's owners of the keys that all control planes share.
SHARED_KEYS = {
    f"{CLUSTER_CA}.key": "root:kube-controller-manager",
    SERVICE_ACCOUNT_KEY: "kube-apiserver:kube-controller-manager",
    ENCRYPTION_CONFIG: "kube-apiserver",
}
# A unit that reads copies has this record, with the type of its keys.
_RECORD = "credentials"
_UNITS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
# Certificates are read in place. A renewal keeps the key, so etcd and the API server still need no restart for it.
_COPIED = re.compile(
    rf"(?<![\w./-])(?:{paths.PKI}/[\w./-]+\.(?:key|json)|{paths.KUBERNETES}/(?:controller-manager|scheduler)\.conf)"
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


def check_key_type(context: HostContext, problems: Problems) -> None:
    """With new certificates beside the copies of the old keys, no etcd member could reach another."""
    wanted = context.settings.pki.key_algorithm
    present = context.facts.records.get("etcd", {}).get(_RECORD, wanted)
    if present != wanted and len(context.settings.etcd_hosts) > 1:
        problems.add(
            f"pki_key_algorithm: etcd runs on copies of {present} keys, for kube_profile cis. Run bootstrap with that "
            "type and the default profile first, and then with the new type and cis"
        )


def path_in_unit(context: HostContext, name: str, path: str) -> str:
    return units.credential_path(name, path) if are_used(context) and _COPIED.fullmatch(path) else path


def loaded(context: HostContext, component: Component, keys: Sequence[str], shares_keys: bool = False) -> Component:
    """With the CIS profile, makes the unit read copies, so that its own `keys` and the shared ones become root's."""
    shared = {f"{paths.PKI}/{name}": owner for name, owner in SHARED_KEYS.items() if shares_keys}
    if not are_used(context):
        # The role pki sets these owners only on the primary, and the profile may have left the keys to root.
        return replace(component, key_owners=shared)
    service, *others = component.files
    copied = sorted(set(_COPIED.findall(service.content)))
    text = _COPIED.sub(lambda found: units.credential_path(component.name, found[0]), service.content)
    return replace(
        component,
        files=[replace(service, content=units.with_credentials(text, copied)), *others],
        kubeconfigs=[replace(kubeconfig, owner="") for kubeconfig in component.kubeconfigs],
        # A copy is made only at the start, so a new key needs a restart even where the program would reload it.
        inputs=sorted({*component.inputs, *copied}),
        key_owners=dict.fromkeys([*keys, *shared], ""),
        records={**component.records, _RECORD: context.settings.pki.key_algorithm},
    )
