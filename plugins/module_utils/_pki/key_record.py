"""The record of the encryption keys: the phase of their rotation, and the keys that rotations have dropped.

While it holds a config, encryption.json follows from it, so one atomic write moves a control plane on.
"""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .._base import codec
from .._base.formatting import stamp
from . import encryption, encryption_edits
from .encryption_edits import Config, Entry
from .model import ENCRYPTION_CONFIG, KEY_RECORD

FORMAT = 1
ADD, SWITCH, DROP, DONE = PHASES = ("add", "switch", "drop", "done")


@dataclass(frozen=True)
class KeyState:
    """Describes a record without revealing a key."""

    serial: int = 0
    phase: str = DONE
    # While this is true, the record says what encryption.json is to hold. Otherwise the user may edit that file.
    has_config: bool = False
    # The fingerprints of the keys in the record.
    keys: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class KeyRecord:
    format: int = FORMAT
    # The serial grows with every change, so the control plane with the highest one has the current record.
    serial: int = 0
    phase: str = DONE
    # The name of the key that the last rotation has made.
    key_name: str = ""
    config: Config = field(default_factory=dict, repr=False)
    # Earlier backups and snapshots need these keys. Each is an entry of an EncryptionConfiguration.
    retired: list[Entry] = field(default_factory=list, repr=False)

    def begin(self, config: Config) -> KeyRecord:
        # No earlier key has this name, not even after a restore, so the name in a value tells which key it needs.
        name = f"key-{stamp(layout='%Y%m%d')}-{secrets.token_hex(4)}"
        return replace(self._next(ADD, encryption_edits.with_new_key(config, name)), key_name=name)

    def advance(self) -> KeyRecord:
        if self.phase == ADD:
            return self._next(SWITCH, encryption_edits.with_first(self.config, self.key_name))
        if self.phase == SWITCH:
            config, dropped = encryption_edits.without_others(self.config, self.key_name)
            retired = self.retired + [entry for entry in dropped if entry not in self.retired]
            return replace(self._next(DROP, config), retired=retired)
        return self._next(DONE, {})

    def restored(self, config: Config) -> KeyRecord:
        """Returns the record for a config that has old keys again. Their values must be rewritten before a drop."""
        return self._next(SWITCH if self.phase == DROP else self.phase, config)

    def config_text(self, shared: Mapping[str, str]) -> str | None:
        """Returns what encryption.json is to hold."""
        return codec.document(self.config) if self.config else shared.get(ENCRYPTION_CONFIG)

    @property
    def files(self) -> dict[str, str]:
        return {
            KEY_RECORD: codec.dumps(self),
            **({ENCRYPTION_CONFIG: codec.document(self.config)} if self.config else {}),
        }

    @property
    def state(self) -> KeyState:
        entries = [*self.config.get("resources", []), *self.retired]
        keys = encryption.fingerprints(codec.dumps({"resources": entries})) if entries else []
        return KeyState(self.serial, self.phase, bool(self.config), keys)

    def _next(self, phase: str, config: Config) -> KeyRecord:
        return replace(self, serial=self.serial + 1, phase=phase, config=config)


def recorded_in(shared: Mapping[str, str]) -> KeyRecord:
    if KEY_RECORD not in shared:
        return KeyRecord()
    remedy = "copy it from another control plane, or rename it, after which earlier snapshots lack their keys"
    return codec.load_stored(KeyRecord, shared[KEY_RECORD], KEY_RECORD, FORMAT, remedy)
