"""The secrets that all control planes share. Each is made once, and only a rotation replaces it."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from typing import Any

from .._base import codec, pem
from .._base.errors import Failure, InvalidInput, Warn
from .._host import key_owners
from .._host.files import Changes, File
from .._host.module_call import ModuleCall
from . import key_record, sources
from .model import (
    AUTHORITIES,
    CHAIN,
    CLUSTER_CA,
    ENCRYPTION_CONFIG,
    KEY_FILES,
    KEY_RECORD,
    ROTATION,
    SHARED_FILES,
    SIGNER,
)
from .rotation import rotation_record
from .shared_files import LOST_KEY, describe_shared_files, read_shared
from .sources import PARTS, Sources, public_file, require_separate

# This certificate shows that the cluster is in use: we issue it before any API server starts, and no other tool does.
_IN_USE_MARKER = "super-admin.crt"


def run(call: ModuleCall) -> dict[str, Any]:
    """Does the work of the module pki_authority."""
    params, changes = call.params, call.changes
    folder, owners = params["directory"], params["owners"]
    if params["export"] and (params["supplied_keys"] or params["secrets"]):
        raise InvalidInput("export needs a task of its own, since Ansible masks the secrets that a task is given")
    if params["secrets"]:
        public = receive(folder, params["secrets"], owners, changes)
    else:
        public = ensure_shared(folder, sources.from_options(params, call.warn), owners, changes, call.warn)
    return changes.result(certificates=public, **({"secrets": read_shared(folder)} if params["export"] else {}))


def ensure_shared(
    folder: str, sources: Sources, owners: Mapping[str, str], changes: Changes, warn: Warn
) -> dict[str, str]:
    """Creates the shared files that the folder lacks. Returns each CA's bundle."""
    with changes.locking(folder):
        shared = read_shared(folder)
        shared = {**rotation_record.recorded_in(shared).applied_to(shared), **_newer_keys(folder, shared, shared)}
        lost = [name for name in (*map(public_file, PARTS), ENCRYPTION_CONFIG) if name not in shared]
        if lost and os.path.exists(f"{folder}/{_IN_USE_MARKER}"):
            raise Failure(f"{folder} has lost {', '.join(lost)}; restore from a backup, as new ones would not fit")
        for part in PARTS:
            if public_file(part) in shared:
                _reuse(part, shared, folder, sources, warn)
            elif changes.check_mode and part not in sources.supplied:
                changes.note(f"make {folder}/{public_file(part)}")
            else:
                shared.update(sources.files_of(part, shared.get(f"{part}.key")))
        if lost:
            require_separate(shared)
        shared.setdefault(ENCRYPTION_CONFIG, _encryption_config())
        return store(folder, shared, owners, changes)


def receive(folder: str, given: Mapping[str, str], owners: Mapping[str, str], changes: Changes) -> dict[str, str]:
    """Installs another control plane's shared files. Refuses those of another cluster."""
    with changes.locking(folder):
        shared = read_shared(folder)
        own, theirs = describe_shared_files(shared), describe_shared_files(dict(given))
        related = all(theirs.knows(name, found) for name, found in own.authorities.items())
        rotated = related and own.serial < theirs.serial
        shared, differing_keys = rotation_record.recorded_in(shared).applied_to(shared), own.differing_key_files(theirs)
        for name, content in given.items():
            replaceable = name not in differing_keys if name in KEY_FILES else name == SIGNER or rotated
            if name not in (*SHARED_FILES, CHAIN, SIGNER, ROTATION, KEY_RECORD) or not (
                replaceable or shared.get(name, content) == content
            ):
                raise Failure(f"{folder}/{name} is not the cluster's; this host belongs to another, or was edited")
        wanted = given if rotated else {**shared, **given}
        return store(folder, {**wanted, **_newer_keys(folder, shared, given)}, owners, changes)


def store_keys(folder: str, record: key_record.KeyRecord, owners: Mapping[str, str], changes: Changes) -> None:
    store(folder, _newer_keys(folder, read_shared(folder), record.files), owners, changes)


def store(folder: str, shared: Mapping[str, str], owners: Mapping[str, str], changes: Changes) -> dict[str, str]:
    record, bundle = rotation_record.recorded_in(shared), shared.get(f"{CLUSTER_CA}.crt")
    # The controller manager takes exactly one certificate to sign with.
    wanted = {CHAIN: bundle, **shared, SIGNER: "".join(pem.blocks(bundle)[:1])} if bundle else shared
    # A record in progress is written first, so that the next run can finish these writes. A finished one is written
    # last, since it says that they are complete.
    names = [CHAIN, *SHARED_FILES, SIGNER]
    names = [*names, ROTATION] if record.phase == rotation_record.DONE else [ROTATION, *names]
    for name in [KEY_RECORD, *names] if key_record.recorded_in(shared).config else [*names, KEY_RECORD]:
        if name in wanted:
            owner = owners.get(name, "")
            mode = 0o644 if name.endswith((".crt", ".pub")) else key_owners.mode_for(owner)
            changes.write(File(f"{folder}/{name}", wanted[name], mode, owner))
        elif record.serial and name.endswith(".key"):
            changes.remove(f"{folder}/{name}")
    return {name: shared[f"{name}.crt"] for name in AUTHORITIES if f"{name}.crt" in shared}


def _newer_keys(folder: str, own: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """Returns the files of encryption keys that the folder is to have: those with the higher serial."""
    held, offered = ({name: found[name] for name in KEY_FILES if name in found} for found in (own, given))
    is_older = key_record.recorded_in(offered).serial < key_record.recorded_in(held).serial
    newer = held if is_older else {**held, **offered}
    if describe_shared_files(held).would_lose_key(describe_shared_files(newer)):
        raise Failure(f"{folder}/{ENCRYPTION_CONFIG} {LOST_KEY}")
    text = key_record.recorded_in(newer).config_text(newer)
    return newer if text is None else {**newer, ENCRYPTION_CONFIG: text}


def _reuse(part: str, shared: dict[str, str], folder: str, sources: Sources, warn: Warn) -> None:
    public, key, supplied = public_file(part), f"{part}.key", sources.supplied.get(part)
    if supplied:
        offered, present = pem.fingerprints(supplied[public])[0], pem.fingerprints(shared[public])
        if [offered] == present[:1]:
            shared.setdefault(key, supplied[key])
        elif offered not in present:
            warn(f"the supplied {part} is not the one in {folder}, which stays; the playbook rotate_ca moves to it")
    if key not in shared and part not in sources.servers:
        raise Failure(f"{folder}/{key} is missing, though {public} exists; restore it, a new one would not fit")


def _encryption_config() -> str:
    # secretbox authenticates, unlike aescbc, and needs no rotation by count of writes, unlike aesgcm.
    secretbox = {"keys": [{"name": "key1", "secret": base64.b64encode(os.urandom(32)).decode()}]}
    resources = [{"resources": ["secrets"], "providers": [{"secretbox": secretbox}, {"identity": {}}]}]
    return codec.document(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}
    )
