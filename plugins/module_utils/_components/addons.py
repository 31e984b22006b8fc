"""The objects that run in the cluster: CoreDNS, and the user's addons."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from .._addons import addon_record, patch_sources, sources
from .._addons.addons import Addons
from .._addons.charts import release_record
from .._base import values
from .._base.errors import InvalidInput, Problems
from .._base.flags import EXTRA_ARGS
from .._base.options import ADDRESS, BOOLEAN, Kind, list_of, number, one_of, option
from .._base.versions import Version
from .._k8s import kinds
from .._k8s.client import Object
from .._k8s.kinds import Identity, identity
from . import apiserver, charts, coredns, flannel, network
from .common import releases
from .common.chart_options import RELEASES, ReleaseOptions
from .common.context import HostContext
from .common.definition import Definition, Hosts, spec_step
from .common.options import RELEASE, VERBOSITY, WORD
from .common.settings import summary

# The record of all objects must fit into a ConfigMap.
MAX_OBJECTS = 4000


def _named_addons(value: object) -> dict[str, Any]:
    """Checks only the outer form. Files are read and text is parsed later, where the addons are planned."""
    given = values.mapping(value)
    if "apiVersion" in given:
        raise InvalidInput("it is one object; put it under a name for the addon")
    return given


_ADDONS = Kind(_named_addons, {"type": "dict"})


def _patches(value: object) -> list[Any]:
    """Checks only the outer form, as for the addons. One patch needs no list."""
    given = values.plain(value)
    return given if isinstance(given, list) else [given]


def _corefile(value: object) -> str:
    return values.verbatim(value).lstrip("\ufeff").replace("\r\n", "\n")


@dataclass(frozen=True)
class AddonsOptions:
    manifests: dict[str, Any] = option(
        _ADDONS, {}, "Addons by name. Each is an object, YAML text, a path on the controller, or a list of these."
    )
    bootstrap: dict[str, Any] = option(_ADDONS, {}, "The same, for RBAC: applied first, and by the administrator.")
    patches: list[Any] = option(
        Kind(_patches, {"type": "raw"}),
        [],
        "Patches of the addons' and CoreDNS's objects, as in a kustomization. Each is a partial object, or has "
        "C(target) and C(patch) or C(path), and may be YAML text or a path on the controller.",
    )
    charts: dict[str, ReleaseOptions] = option(
        RELEASES,
        {},
        "Helm releases by name. Each has C(chart), and may have C(repo), C(version), C(namespace), C(values), "
        "C(values_files), C(depends_on), C(wait), C(timeout), C(take_ownership), C(username), C(password), "
        "C(ca_cert), C(validate_certs) and C(plain_http).",
    )
    helm_version: Version = option(RELEASE, "4.2.0", "The Helm release, 4.0 or newer. Only charts need it.")
    prune_data: bool = option(BOOLEAN, False, "Also prune Namespaces, CRDs, volumes and claims, with all they hold.")
    coredns_enabled: bool = option(BOOLEAN, True, "False removes CoreDNS.")
    coredns_version: Version | None = option(RELEASE, None, "By default the running one, or that of C(kube_version).")
    coredns_image: str = option(WORD, "", "The image, in place of the one of that version.")
    coredns_replicas: int = option(number(0, 1000), 2, "The number of pods.")
    coredns_cluster_ip: str = option(ADDRESS, "", "The Service's address. By default the tenth of its range.")
    coredns_upstreams: list[str] = option(
        list_of(ADDRESS), [], "Where other names are resolved. By default the node's."
    )
    coredns_corefile: str = option(Kind(_corefile), "", "A whole Corefile, in place of the generated one.")
    coredns_reconcile_mode: str = option(
        one_of("Reconcile", "EnsureExists"), "Reconcile", "V(EnsureExists) leaves your edits in the cluster alone."
    )
    coredns_verbosity: int | None = option(VERBOSITY, None, "From 4, queries are logged. By default C(kube_verbosity).")
    coredns_extra_args: dict[str, Any] = option(EXTRA_ARGS, {}, "More flags for CoreDNS.")
    timeout: int = option(number(), 300, "Seconds to wait for what an object needs, and for Deployments; 0 for none.")


def shared(options: AddonsOptions, key: bytes) -> dict[str, str]:
    """Returns what all control planes must agree on, or a run with another primary would prune addons.

    `key` is a secret of this run, so that a digest cannot confirm a guess at a Secret.
    """
    found = {"addons_coredns_enabled": str(options.coredns_enabled), "addons_prune_data": str(options.prune_data)}
    mappings: dict[str, dict[str, Any]] = {
        "addons_bootstrap": options.bootstrap,
        "addons_manifests": options.manifests,
        "addons_patches": {f"a list of {len(options.patches)}": options.patches} if options.patches else {},
        "addons_charts": options.charts,
    }
    for variable, given in mappings.items():
        found[variable] = summary(given, key)
    return found


def read_objects(context: HostContext, problems: Problems) -> list[list[Object]]:
    """Returns two lists: the objects of the bootstrap addons, and those of the other addons."""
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
    own = [addon_record.IDENTITY, release_record.IDENTITY]
    own += [*map(identity, [*apiserver.rights(), *network.rights(), *flannel.rights()])]
    dns = map(identity, coredns.objects(context) if context.settings.addons.coredns_enabled else [])
    return {
        **dict.fromkeys(own, "is one of this collection's own; choose another name"),
        **dict.fromkeys(dns, "is part of CoreDNS; to bring your own, set addons_coredns_enabled to false"),
    }


def _without_charts(context: HostContext, problems: Problems) -> Addons:
    options, dns, known = context.settings.addons, coredns.objects(context), len(problems.found)
    bootstrap, others = read_objects(context, problems)
    objects = (dns if options.coredns_enabled else []) + others
    # An addon that cannot be read would make its patches seem to match nothing.
    given = options.patches if len(problems.found) == known else []
    fixed = coredns.FIXED if options.coredns_enabled else {}
    hint = ". To change an object of a Helm release, use its chart's values" if charts.is_used(context) else ""
    planned = patch_sources.plan(given, bootstrap + objects, fixed, hint, problems)
    return Addons(
        administrator=context.admin_access,
        manager=apiserver.addon_manager_access(context),
        bootstrap=[found for found in bootstrap if identity(found) not in planned.removed],
        objects=[found for found in objects if identity(found) not in planned.removed],
        absent=[] if options.coredns_enabled else dns,
        prune_data=options.prune_data,
        timeout=options.timeout,
        # Pods may have no network until the user has installed one.
        await_deployments=context.settings.kube.network != "none",
        oldest_kept_coredns=coredns.oldest_kept_version(context),
        patches=planned.patches,
        planned_kubectl=releases.kubernetes(context, "kubectl").program("kubectl"),
    )


def _addons(context: HostContext) -> Addons:
    problems = Problems()
    planned = replace(_without_charts(context, problems), charts=charts.plan(context, problems))
    problems.raise_if_any()
    return planned


def to_inspect(context: HostContext) -> Addons | None:
    """Returns None where no comparison is possible. Preflight's problems are reported by themselves."""
    problems = Problems()
    planned = _without_charts(context, problems) if context.member.control_plane else None
    return None if problems.found else planned


def _check(context: HostContext, problems: Problems) -> None:
    _without_charts(context, problems)
    with problems.about():
        charts.plan(context, problems)


DEFINITION = Definition(
    role="addons",
    options=AddonsOptions,
    hosts=Hosts.CONTROL_PLANES,
    steps={"addons": spec_step("addons", _addons, always_on=Hosts.PRIMARY)},
    commands=charts.commands,
    requirements=charts.requirements,
    check=_check,
)
