"""What a module's function is given, whether Ansible or the dry run calls it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._base.errors import Warn
from .files import Changes


@dataclass(frozen=True)
class ModuleCall:
    params: dict[str, Any]
    check_mode: bool
    diff: bool
    warn: Warn

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.check_mode)
