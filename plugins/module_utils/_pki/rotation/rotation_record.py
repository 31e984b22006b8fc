"""The record of a rotation. It holds both generations, so one atomic write moves a control plane to the next phase."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..._base import codec, pem
from ..._base.formatting import stamp
from ..model import ROTATION

FORMAT = 1
TRUST, REISSUE, RETIRE, DONE = PHASES = ("trust", "reissue", "retire", "done")


@dataclass(frozen=True)
class Rotation:
    format: int = FORMAT
    # The serial grows with every phase, so the control plane with the highest one has the current record.
    serial: int = 0
    phase: str = DONE
    # When the phase began, as an RFC 3339 timestamp.
    since: str = ""
    # The shared files that are being replaced, by name. Both are empty when the rotation is done.
    old: dict[str, str] = field(default_factory=dict, repr=False)
    new: dict[str, str] = field(default_factory=dict, repr=False)
    # The fingerprints of the CAs and keys that earlier rotations replaced.
    retired: list[str] = field(default_factory=list)

    def begin(self, old: Mapping[str, str], new: Mapping[str, str]) -> Rotation:
        return replace(self, serial=self.serial + 1, phase=TRUST, since=stamp(), old=dict(old), new=dict(new))

    def advance(self) -> Rotation:
        moved = replace(self, serial=self.serial + 1, since=stamp(), phase=PHASES[PHASES.index(self.phase) + 1])
        return replace(moved, old={}, new={}, retired=self.retired + self.leaving) if moved.phase == DONE else moved

    def applied_to(self, shared: Mapping[str, str]) -> dict[str, str]:
        """Returns the shared files as this phase needs them. In a bundle, the certificate that signs comes first."""
        signing, other = (self.old, self.new) if self.phase == TRUST else (self.new, self.old)
        files = {name: content for name, content in shared.items() if name not in self.old and name not in self.new}
        for name, content in signing.items():
            alone = name.endswith(".key") or self.phase == RETIRE
            files[name] = content if alone else pem.joined(content, other.get(name))
        return files

    @property
    def text(self) -> str:
        return codec.dumps(self)

    @property
    def staying(self) -> list[str]:
        return _fingerprints(self.new)

    @property
    def leaving(self) -> list[str]:
        return [found for found in _fingerprints(self.old) if found not in self.staying]

    @property
    def lineage(self) -> list[str]:
        """Returns the fingerprints of the retired, old and new CAs and keys, any of which a host may trust."""
        return self.retired + self.leaving + self.staying


def recorded_in(shared: Mapping[str, str]) -> Rotation:
    if ROTATION not in shared:
        return Rotation()
    return codec.load_stored(Rotation, shared[ROTATION], ROTATION, FORMAT, "copy it from another control plane")


def _fingerprints(files: Mapping[str, str]) -> list[str]:
    return pem.fingerprints(pem.joined(*(content for name, content in files.items() if not name.endswith(".key"))))
