"""Chooses the control plane that signs and calls the API in a run. All hosts must be of its cluster."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._base import paths
from .._base.errors import InvalidInput, some
from .._components.common.context import HostState
from .._components.common.settings import Settings
from .._pki.model import ENCRYPTION_CONFIG, KEY_FILES, KEY_RECORD, SHARED_FILES, SIGNER
from .._pki.rotation.rotation_record import DONE
from .._pki.shared_files import LOST_KEY, SharedFiles


def choose(settings: Settings, host_states: Mapping[str, HostState], playing: Collection[str]) -> str:
    control_planes = settings.kube.control_plane_hosts
    reached = {name: state for name, state in sorted(host_states.items()) if state.facts}
    serving = {name for name, state in reached.items() if state.facts and "kube-apiserver" in state.facts.components}
    candidates = [name for name in reached if name in control_planes]
    if not candidates:
        raise InvalidInput(f"no control plane ({some(control_planes)}) can be reached")

    def rank(name: str) -> tuple[int, int, int, bool, bool, bool]:
        state = reached[name]
        return *state.pki.serials, len(state.pki.digests), bool(state.registered), name in serving, name in playing

    primary = max(candidates, key=rank)
    absent = {f"{name}.key" for name in (*settings.pki.remote_issuers, *settings.pki.authorities)}
    if reached[primary].pki.key_state.has_config:
        absent.add(ENCRYPTION_CONFIG)
    lost = [name for name in SHARED_FILES if name not in reached[primary].pki.digests and name not in absent]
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
    by_host = {name: state.pki for name, state in reached.items()}
    for name, own in by_host.items():
        if differing := _differing_files(own, by_host[primary], name in control_planes):
            raise InvalidInput(_disagreement(differing[0], (primary, name), by_host, control_planes))
    if losing := [name for name in candidates if by_host[name].would_lose_key(by_host[primary])]:
        if primary in losing or 2 * len(losing) < len(candidates):
            raise InvalidInput(f"{losing[0]}: {paths.PKI}/{ENCRYPTION_CONFIG} {LOST_KEY}")
        raise InvalidInput(
            f"{ENCRYPTION_CONFIG} on {some(losing)} has a key that {primary} lacks, though {primary} has the latest "
            f"{KEY_RECORD}. If that host was away when the others' record was deleted, its files are outdated. "
            "Keep all of them; the playbook backup tells which decrypt the Secrets"
        )
    return primary


def lacking(settings: Settings, host_states: Mapping[str, HostState], primary: str) -> list[str]:
    """Returns the control planes that need the primary's shared files."""
    held = {name: host_states[name].pki.digests for name in settings.kube.control_plane_hosts if name in host_states}
    founded = "sa.pub" in held[primary] and "encryption.json" in held[primary]
    return [name for name, digests in held.items() if name != primary and (digests != held[primary] or not founded)]


def _differing_files(own: SharedFiles, theirs: SharedFiles, control_plane: bool) -> list[str]:
    found = [f"{name}.crt" for name, fingerprints in own.authorities.items() if not theirs.knows(name, fingerprints)]
    if control_plane and own.serial == theirs.serial and own.phase == DONE:
        found += [name for name, digest in own.digests.items() if theirs.digests.get(name, digest) != digest]
    keys = own.differing_key_files(theirs) if control_plane else []
    return [name for name in found if name not in (SIGNER, *KEY_FILES)] + keys


def _disagreement(
    file: str, pair: tuple[str, str], by_host: Mapping[str, SharedFiles], control_planes: Collection[str]
) -> str:
    """Returns a message that blames only a minority, and advises nothing that loses a key."""
    is_authority = file.endswith(".crt")
    holders = [
        name
        for name, held in by_host.items()
        if file.removesuffix(".crt") in held.authorities or (file in held.digests and name in control_planes)
    ]
    sides = [
        [
            name
            for name in holders
            if file not in _differing_files(by_host[name], by_host[other], {name, other} <= set(control_planes))
        ]
        for other in pair
    ]
    cause = "belongs to another cluster, or its file was changed" if is_authority else "had its file changed"
    majorities = [side for side in sides if 2 * len(side) > len(holders)]
    if len(majorities) != 1:
        hint = "; the playbook backup tells which of them decrypts the Secrets" if file == ENCRYPTION_CONFIG else ""
        return (
            f"{file} differs between {pair[0]} and {pair[1]}: one of them {cause}. "
            f"No majority tells which, so keep both files{hint}"
        )
    minority = some([name for name in holders if name not in majorities[0]])
    return (
        f"{minority} has another {file} than {some(majorities[0])}, so it {cause}. If it is meant to be in this "
        f"cluster, keep a copy of {paths.PKI}/{file} from {minority}, and put that of the others in its place"
    )
