"""Whether a backup fits the inventory and the hosts. Pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from .._base.errors import Problems
from .._base.versions import Version, version
from .._cluster.site import Survey
from .._host.named_files import MISSING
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
            comparable = own.digests.keys() if own.serial == saved.serial and own.phase == DONE else set()
            both = sorted((comparable & saved.digests.keys()) - {ENCRYPTION_CONFIG})
            foreign += [file for file in both if own.digests[file] != saved.digests[file]]
        if foreign:
            problems.add(
                f"{name} has a {foreign[0]} that the backup does not: the file was changed, or the host or the backup "
                "is another cluster's. Check the inventory, restore_name and restore_backup"
            )
        elif _differs(saved, survey) and not _has_every_key(saved, survey):
            problems.add(
                f"{name} has an {ENCRYPTION_CONFIG} that lacks a key of the backup's. Rename it on every control plane "
                "and keep it, since later Secrets may need it; the backup's then takes its place"
            )


def keeps_encryption_config(saved: Holdings, surveys: Mapping[str, Survey]) -> bool:
    """Whether the control planes have added a key since the backup. Their file then reads the backup's Secrets too."""
    return any(_differs(saved, survey) and _has_every_key(saved, survey) for survey in surveys.values())


def has_newer_secrets(saved: Holdings, surveys: Mapping[str, Survey]) -> bool:
    """After a rotation, the nodes that live on trust only the newer CAs."""
    return any(survey.pki.serial > saved.serial for survey in surveys.values())


def as_restored(saved: Holdings, surveys: Mapping[str, Survey], files: Collection[str] = ()) -> dict[str, Survey]:
    """The surveys for the preflight checks: as they will be with the secrets and `files` in and the stale Nodes out."""
    newer, keeps_config = has_newer_secrets(saved, surveys), keeps_encryption_config(saved, surveys)
    foreseen = {}
    for name, survey in surveys.items():
        pki, restored = survey.pki, files if _is_control_plane(survey) else ()
        if _is_control_plane(survey) and not newer:
            pki = _with_own_encryption_config(saved, survey.pki) if keeps_config else saved
        named = [
            replace(file, fault=f"{MISSING}, and the backup has no copy for this host; put it there")
            if file.fault == MISSING
            else file
            for file in survey.named_files
            if not (file.fault == MISSING and file.path in restored)
        ]
        facts = survey.facts and replace(survey.facts, restoring=False)
        foreseen[name] = replace(survey, facts=facts, pki=pki, registered={}, named_files=named)
    return foreseen


def _is_control_plane(survey: Survey) -> bool:
    return survey.member is not None and survey.member.control_plane


def _differs(saved: Holdings, survey: Survey) -> bool:
    wanted = saved.digests.get(ENCRYPTION_CONFIG)
    return _is_control_plane(survey) and survey.pki.digests.get(ENCRYPTION_CONFIG, wanted) != wanted


def _has_every_key(saved: Holdings, survey: Survey) -> bool:
    return bool(survey.pki.encryption_keys) and set(saved.encryption_keys) <= set(survey.pki.encryption_keys)


def _with_own_encryption_config(saved: Holdings, own: Holdings) -> Holdings:
    """A control plane that has none gets it from one that has, as any new one does."""
    digests = {name: digest for name, digest in saved.digests.items() if name != ENCRYPTION_CONFIG}
    digests.update({name: digest for name, digest in own.digests.items() if name == ENCRYPTION_CONFIG})
    return replace(saved, digests=digests)
