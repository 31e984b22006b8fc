"""Moves a rotation to its next phase, once nothing in the cluster would break there."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..._base import codec, libraries, paths, pem
from ..._base.errors import Failure, InvalidInput, Warn, some
from ..._host import state
from ..._host.files import Changes
from ..._host.module_call import ModuleCall
from ..._joining import cluster_info
from ..._k8s.client import Client, Unreachable
from .. import authority
from ..model import AUTHORITIES, CHAIN, CLUSTER_CA, ROTATION, SERVICE_ACCOUNT_PUBLIC_KEY
from ..shared_files import read_shared
from ..sources import Sources, from_options, public_file, require_separate
from . import config_maps, pods, tokens
from .request import NODES, PODS, TOKENS, Request
from .rotation_record import PHASES, REISSUE, RETIRE, TRUST, Rotation, recorded_in


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module pki_rotation.

    It moves on only if `phase` is the next one. The caller must have brought every host to the current phase.
    """
    phase, changes = call.params["phase"], call.changes
    request, sources = codec.loads(Request, call.params["spec"]), from_options(call.params, call.warn)
    with changes.locking(paths.PKI):
        shared = read_shared(paths.PKI)
        record = recorded_in(shared)
        shared = record.applied_to(shared)
        if PHASES[PHASES.index(phase) - 1] == record.phase and not (phase == TRUST and request.unfinished):
            if phase != TRUST and not changes.check_mode:
                _finish(record, shared, Client(request.access), request, changes)
            moved = _begin(record, shared, request, sources, call.warn) if phase == TRUST else record.advance()
            if moved != record:
                changes.note(f"enter the phase {phase}")
            if moved != record and not changes.check_mode:
                record, shared = moved, moved.applied_to(shared)
                authority.store(paths.PKI, {**shared, ROTATION: record.text}, call.params["owners"], changes)
        if phase == record.phase == TRUST:
            # cluster-info gets the new CA before any pod does, since nodes that join after that are taken to trust it.
            with suppress(Unreachable):
                cluster_info.update_authorities(Client(request.access), shared[f"{CLUSTER_CA}.crt"], changes)
    return changes.result(phase=record.phase, retiring_key_ids=retiring_keys(record))


def retiring_keys(record: Rotation) -> list[str]:
    return tokens.key_ids(pem.without(record.old.get(SERVICE_ACCOUNT_PUBLIC_KEY, ""), record.staying))


def _begin(record: Rotation, shared: Mapping[str, str], request: Request, sources: Sources, warn: Warn) -> Rotation:
    _require_valid(shared)
    Client(request.access).get("/version")
    old: dict[str, str] = {}
    new: dict[str, str] = {}
    for part in request.parts:
        files, public = sources.files_of(part), public_file(part)
        offered = pem.fingerprints(files[public])[0]
        if offered in record.retired:
            raise InvalidInput(f"the supplied {part} was retired by an earlier rotation; supply a new one, or none")
        if offered == pem.fingerprints(shared[public])[0]:
            warn(f"{part} is not rotated, since the one that is supplied is already in use")
            continue
        new.update(files)
        old.update({name: shared[name] for name in (*files, f"{part}.key") if name in shared})
    require_separate({**shared, **new})
    key = f"{CLUSTER_CA}.key"
    if (
        key in old
        and key not in new
        and paths.key(CLUSTER_CA) in state.planned("kube-controller-manager").get("inputs", [])
    ):
        raise InvalidInput("the controller manager still signs with the key that cfssl replaces; run bootstrap first")
    return record.begin(old, new) if new else record


def _require_valid(shared: Mapping[str, str]) -> None:
    libraries.require_cryptography()
    from .. import x509

    for name in AUTHORITIES:
        found = x509.load_certificate(shared[f"{name}.crt"])
        if found and x509.validity(found)[1] <= x509.now():
            raise Failure(f"the CA {name} has expired, and a rotation needs a cluster that works on the old CAs")


def _finish(record: Rotation, shared: Mapping[str, str], client: Client, request: Request, changes: Changes) -> None:
    obstacles, bundle, published = [], f"{CLUSTER_CA}.crt", {}
    if bundle in record.new:
        cluster_info.update_authorities(client, shared[bundle], changes)
        if PODS not in request.disregard or NODES not in request.disregard:
            published = config_maps.await_publication(client, shared[CHAIN], request.timeout)
    if record.phase == RETIRE:
        config_maps.remove_authorities(client, record.leaving, changes)
        return
    if NODES not in request.disregard and (published or (record.phase == REISSUE and retiring_keys(record))):
        obstacles += _other_nodes(client, request, published.get("kube-system") or record.since, record.phase)
    if record.phase == TRUST and published and PODS not in request.disregard:
        obstacles += pods.replace_older(client, published, request, changes)
    if record.phase == REISSUE and TOKENS not in request.disregard:
        obstacles += tokens.replace_stored(client, retiring_keys(record), request, changes)
    if obstacles:
        waiting = "switches signing" if record.phase == TRUST else "retires the old keys"
        raise Failure(
            f"the cluster works and can stay as it is; run rotate_ca again when these are fixed, and it {waiting}:\n"
            + "\n".join(f"- {obstacle}" for obstacle in obstacles),
            **changes.result(),
        )


def _other_nodes(client: Client, request: Request, since: str, phase: str) -> list[str]:
    found = [
        node["metadata"]["name"]
        for node in client.items("/api/v1/nodes")
        if node["metadata"]["name"] not in request.nodes and node["metadata"]["creationTimestamp"] <= since
    ]
    lack = "do not trust the new CA" if phase == TRUST else "may hold old credentials"
    return [
        f"nodes outside the inventory {lack}: {some(found, 50)}. Replace them, or update them yourself and "
        "add nodes to rotate_ca_disregard"
    ] * bool(found)
