"""Whether a backup fits the inventory and the hosts. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from .._base.errors import Problems
from .._base.versions import Version, version
from .._cluster.site import Survey
from .._pki.holdings import Holdings
from .._pki.model import ENCRYPTION_CONFIG
from .._pki.rotation import DONE
from .envelope import Contents

# The objects in the snapshot were made for these.
_LASTING = ("kube_pod_cidrs", "kube_service_cidrs", "kube_domain", "kube_network", "addons_coredns_cluster_ip")


def check_settings(
    contents: Contents, planned: Mapping[str, str], etcd: Version, allowed: Collection[str], problems: Problems
) -> None:
    for variable in _LASTING:
        saved = contents.settings[variable]
        if planned[variable] != saved and variable not in allowed:
            problems.add(
                f"{variable}: set it as the backup has it, {saved or 'unset'}, not {planned[variable] or 'unset'}"
            )
    for variable, saved, wanted in (
        ("kube_version", contents.settings["kube_version"], version(planned["kube_version"])),
        ("etcd_version", contents.versions["etcd"], etcd),
    ):
        if wanted.series != version(saved).series:
            problems.add(f"{variable}: the backup is of {saved}, not {wanted}; restore that version, and then upgrade")


def check_secrets(saved: Holdings, surveys: Mapping[str, Survey], problems: Problems) -> None:
    for name, survey in sorted(surveys.items()):
        own = survey.pki
        foreign = [
            f"{authority}.crt"
            for authority, found in own.authorities.items()
            if not (saved.knows(authority, found) or own.knows(authority, saved.authorities[authority]))
        ]
        if survey.member and survey.member.control_plane:
            comparable = own.digests if own.serial == saved.serial and own.phase == DONE else [ENCRYPTION_CONFIG]
            both = (file for file in comparable if file in own.digests and file in saved.digests)
            foreign += [file for file in both if own.digests[file] != saved.digests[file]]
        if foreign:
            problems.add(f"{name} has a {foreign[0]} that the backup does not, so it is another cluster's; reset it")


def has_newer_secrets(saved: Holdings, surveys: Mapping[str, Survey]) -> bool:
    """After a rotation, the nodes that live on trust only the newer CAs."""
    return any(survey.pki.serial > saved.serial for survey in surveys.values())


def as_restored(saved: Holdings, surveys: Mapping[str, Survey]) -> dict[str, Survey]:
    """The surveys for the preflight checks: as they will be with the secrets in and the stale Nodes out."""
    newer = has_newer_secrets(saved, surveys)
    return {
        name: replace(
            survey,
            facts=survey.facts and replace(survey.facts, restoring=False),
            pki=saved if survey.member and survey.member.control_plane and not newer else survey.pki,
            registered={},
        )
        for name, survey in surveys.items()
    }
