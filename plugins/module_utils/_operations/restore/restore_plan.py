"""What the first task of a restore has settled, for the tasks after it. It holds no secret in the clear."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .progress import Progress


@dataclass(frozen=True)
class RestorePlan:
    progress: Progress
    envelope: dict[str, Any]
    bump: int
    in_place: bool
    # False where the hosts have rotated since the backup.
    installs_secrets: bool
    # True where they have added a key to encryption.json since.
    keeps_encryption_config: bool
