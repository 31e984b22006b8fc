"""Chooses the control plane that signs and calls the API in a run. All hosts must be of its cluster."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._base import paths
from .._base.errors import InvalidInput, some
from .._pki.model import SHARED_FILES, SIGNER
from .._pki.rotation import DONE
from .settings import Settings
from .site import Survey


def choose(settings: Settings, surveys: Mapping[str, Survey], playing: Collection[str]) -> str:
    control_planes = settings.kube.control_plane_hosts
    reached = {name: survey for name, survey in sorted(surveys.items()) if survey.facts}
    serving = {name for name, survey in reached.items() if survey.facts and "kube-apiserver" in survey.facts.components}
    candidates = [name for name in reached if name in control_planes]
    if not candidates:
        raise InvalidInput(f"no control plane ({some(control_planes)}) can be reached")

    def rank(name: str) -> tuple[int, int, bool, bool, bool]:
        survey = reached[name]
        return survey.pki.serial, len(survey.pki.digests), bool(survey.registered), name in serving, name in playing

    lead = max(candidates, key=rank)
    absent = {f"{name}.key" for name in (*settings.pki.remote_issuers, *settings.pki.authorities)}
    lost = [name for name in SHARED_FILES if name not in reached[lead].pki.digests and name not in absent]
    if lost and serving:
        raise InvalidInput(
            f"no control plane has {', '.join(lost)} in {paths.PKI} any more; restore from a backup, "
            "as new ones would not fit the cluster's data"
        )
    if lost and not all(name in reached and name in playing for name in control_planes):
        raise InvalidInput(
            f"the cluster has no CAs yet, and they are made only when all control planes ({some(control_planes)}) "
            "are reached and in the run"
        )
    for name, survey in reached.items():
        if foreign := _foreign_file(survey, reached[lead], name in control_planes):
            raise InvalidInput(
                f"{name} has a {foreign} that {lead} does not, so it belongs to another cluster, "
                "or that control plane lost its PKI; restore it, or empty the host"
            )
    return lead


def lacking(settings: Settings, surveys: Mapping[str, Survey], lead: str) -> list[str]:
    """The control planes that need the lead's shared files."""
    held = {name: surveys[name].pki.digests for name in settings.kube.control_plane_hosts if name in surveys}
    founded = "sa.pub" in held[lead] and "encryption.json" in held[lead]
    return [name for name, digests in held.items() if name != lead and (digests != held[lead] or not founded)]


def _foreign_file(survey: Survey, lead: Survey, control_plane: bool) -> str:
    own, theirs = survey.pki, lead.pki
    for authority, fingerprints in own.authorities.items():
        if not theirs.knows(authority, fingerprints):
            return f"{authority}.crt"
    if control_plane and own.serial == theirs.serial and own.phase == DONE:
        differing = (name for name, digest in own.digests.items() if theirs.digests.get(name, digest) != digest)
        return next((name for name in differing if name != SIGNER), "")
    return ""
