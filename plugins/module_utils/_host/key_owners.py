"""Gives keys to the users of the units that open them, and to root once every unit reads a copy instead."""

from __future__ import annotations

import os
from collections.abc import Mapping

from .._base import paths
from . import files, state, units
from .files import Changes


def mode_for(owner: str) -> int:
    return 0o640 if ":" in owner else 0o600


def give_to_users(owners: Mapping[str, str], changes: Changes) -> None:
    for path, owner in owners.items():
        if owner and os.path.exists(path):
            changes.set_access(path, mode_for(owner), owner)


def give_to_root(owners: Mapping[str, str], changes: Changes) -> None:
    """Leaves a key that a unit still opens itself, since that unit could not start again."""
    wanted = [path for path, owner in owners.items() if not owner and os.path.exists(path)]
    texts = (files.read(f"{paths.UNITS}/{name}.service") or "" for name in (state.names() if wanted else ()))
    opened = {word.partition("=")[2] for text in texts for word in units.command_in(text)}
    for path in wanted:
        if path not in opened:
            changes.set_access(path, 0o600, "")
