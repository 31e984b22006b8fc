"""What the first task of a restore decides for the later tasks. It holds no unencrypted secret."""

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
    # It is False if the hosts have rotated their CAs since the backup.
    installs_secrets: bool
    # It is True if the hosts have added a key to encryption.json since the backup.
    keeps_encryption_config: bool
