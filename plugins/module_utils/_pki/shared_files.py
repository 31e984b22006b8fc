"""Reads the files that control planes share, and describes them without revealing a secret."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from .._base import pem
from .._host import files
from . import encryption
from .model import AUTHORITIES, CHAIN, ENCRYPTION_CONFIG, ROTATION, SHARED_FILES, SIGNER
from .rotation.rotation_record import DONE, recorded_in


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

    def knows(self, authority: str, fingerprints: list[str]) -> bool:
        return bool({*self.authorities.get(authority, []), *self.lineage}.intersection(fingerprints))


def read_shared(folder: str) -> dict[str, str]:
    found = {name: files.read(f"{folder}/{name}") for name in (*SHARED_FILES, CHAIN, SIGNER, ROTATION)}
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
    )
