"""Reads the files that control planes share, and describes them without revealing a secret."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from .._base import pem
from .._host import files
from . import encryption, key_record
from .key_record import KeyState
from .model import AUTHORITIES, CHAIN, ENCRYPTION_CONFIG, KEY_FILES, KEY_RECORD, ROTATION, SHARED_FILES, SIGNER
from .rotation.rotation_record import DONE, recorded_in

LOST_KEY = (
    f"has a key that the cluster's {KEY_RECORD} lacks: it was edited during a rotation of the encryption key, or has "
    "missed one. Rename it and keep it, since Secrets may need that key; the cluster's then takes its place"
)


@dataclass(frozen=True)
class SharedFiles:
    digests: dict[str, str] = field(default_factory=dict)
    # The fingerprints in each CA's bundle.
    authorities: dict[str, list[str]] = field(default_factory=dict)
    serial: int = 0
    phase: str = DONE
    lineage: list[str] = field(default_factory=list)
    # The fingerprints of the keys in encryption.json.
    encryption_keys: list[str] = field(default_factory=list)
    key_state: KeyState = field(default_factory=KeyState)

    @property
    def serials(self) -> tuple[int, int]:
        """The control plane with the highest ones has the current files."""
        return self.serial, self.key_state.serial

    def knows(self, authority: str, fingerprints: list[str]) -> bool:
        return bool({*self.authorities.get(authority, []), *self.lineage}.intersection(fingerprints))

    def differing_key_files(self, other: SharedFiles) -> list[str]:
        """Returns the files of encryption keys that differ, though no rotation or restore explains it."""
        compared = [KEY_RECORD] if self.key_state.has_config else KEY_FILES
        both = [name for name in compared if name in self.digests and name in other.digests]
        is_level = self.key_state.serial == other.key_state.serial
        return [name for name in both if is_level and self.digests[name] != other.digests[name]]

    def would_lose_key(self, to: SharedFiles) -> bool:
        """Tells whether `to` would replace this encryption.json, and lacks one of its keys."""
        theirs = to.key_state
        is_replaced = self.key_state.serial < theirs.serial or (self.key_state == theirs and theirs.has_config)
        known = {*theirs.keys, *(() if theirs.has_config else to.encryption_keys)}
        return is_replaced and not known.issuperset(self.encryption_keys)


def read_shared(folder: str) -> dict[str, str]:
    found = {name: files.read(f"{folder}/{name}") for name in (*SHARED_FILES, CHAIN, SIGNER, ROTATION, KEY_RECORD)}
    return {name: content for name, content in found.items() if content is not None}


def describe_shared_files(shared: dict[str, str]) -> SharedFiles:
    rotation = recorded_in(shared)
    bundles = {name: pem.fingerprints(shared.get(f"{name}.crt")) for name in AUTHORITIES}
    return SharedFiles(
        {name: hashlib.sha256(content.encode()).hexdigest() for name, content in shared.items()},
        {name: found for name, found in bundles.items() if found},
        rotation.serial,
        rotation.phase,
        rotation.lineage,
        encryption.fingerprints(shared.get(ENCRYPTION_CONFIG)),
        key_record.recorded_in(shared).state,
    )
