"""The objects that run in the cluster: CoreDNS, and the user's addons."""

from __future__ import annotations

import hmac
import json
import multiprocessing

from .._addons import addon_record, sources
from .._addons.addons import Addons
from .._base.errors import Problems
from .._k8s import kinds
from .._k8s.client import Object
from .._k8s.kinds import Identity, identity
from . import apiserver, coredns, flannel, network
from .common import definition
from .common.context import HostContext
from .common.options import AddonsOptions

# Their record must fit into a ConfigMap.
MAX_OBJECTS = 4000


def check(context: HostContext, problems: Problems) -> None:
    _read(context, problems)


def shared(options: AddonsOptions) -> dict[str, str]:
    """What all control planes must agree on, or a run that another one leads would prune."""
    # Keyed for this run alone, so that the digest cannot confirm a guess at a Secret.
    key = bytes(multiprocessing.current_process().authkey)
    found = {"addons_coredns_enabled": str(options.coredns_enabled), "addons_prune_data": str(options.prune_data)}
    for variable, given in (("addons_bootstrap", options.bootstrap), ("addons_manifests", options.manifests)):
        digest = hmac.new(key, json.dumps(given, sort_keys=True).encode(), "sha256").hexdigest()[:8]
        found[variable] = f"{', '.join(sorted(given))} (digest {digest})" if given else ""
    return found


def _read(context: HostContext, problems: Problems) -> list[list[Object]]:
    """The objects of the bootstrap addons, and those of the others."""
    options = context.settings.addons
    groups = [
        [
            placed
            for name, source in sorted(given.items())
            for placed in sources.objects_in(source, problems, f"{variable}: {name}")
        ]
        for variable, given in (("addons_bootstrap", options.bootstrap), ("addons_manifests", options.manifests))
    ]
    everything = groups[0] + groups[1]
    if len(everything) > MAX_OBJECTS:
        problems.add(f"addons_manifests: {len(everything)} objects are more than the limit of {MAX_OBJECTS}")
    crds = [found for _, found in everything if identity(found).type == kinds.CRD]
    cluster_wide = {kinds.defined_by(crd) for crd in crds if crd["spec"].get("scope") == "Cluster"}
    taken = _reserved(context)
    for place, found in everything:
        named = identity(found)
        if kinds.is_cluster_wide(named) or named.type in cluster_wide:
            found["metadata"].pop("namespace", None)
        else:
            found["metadata"].setdefault("namespace", "default")
        named = identity(found)
        if named in taken:
            problems.add(f"{place}: {named} {taken[named]}")
        taken.setdefault(named, f"is given twice, also in {place}")
    return [[found for _, found in group] for group in groups]


def _reserved(context: HostContext) -> dict[Identity, str]:
    own = [addon_record.IDENTITY, *map(identity, [*apiserver.rights(), *network.rights(), *flannel.rights()])]
    dns = map(identity, coredns.objects(context) if context.settings.addons.coredns_enabled else [])
    return {
        **dict.fromkeys(own, "is one of this collection's own; choose another name"),
        **dict.fromkeys(dns, "is part of CoreDNS; to bring your own, set addons_coredns_enabled to false"),
    }


def _addons(context: HostContext) -> Addons:
    options, problems, dns = context.settings.addons, Problems(), coredns.objects(context)
    bootstrap, others = _read(context, problems)
    problems.raise_if_any()
    return Addons(
        administrator=context.admin_access,
        manager=apiserver.addon_manager_access(context),
        bootstrap=bootstrap,
        objects=(dns if options.coredns_enabled else []) + others,
        absent=[] if options.coredns_enabled else dns,
        prune_data=options.prune_data,
        timeout=options.timeout,
        # Pods may have no network until the user has installed one.
        await_deployments=context.settings.kube.network != "none",
    )


STEPS = {"addons": definition.spec(_addons)}
