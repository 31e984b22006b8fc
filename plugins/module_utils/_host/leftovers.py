"""State that a program keeps between starts, and that stops it from starting once a setting has changed."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .._base import wire
from . import commands, files, systemd


@dataclass(frozen=True)
class Leftover:
    # It stays good while this and the content of `inputs` are the same.
    key: str
    inputs: list[str] = field(default_factory=list)
    # Files to delete, as patterns, units to stop, and commands whose failure means that there was nothing to remove.
    paths: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    commands: list[list[str]] = field(default_factory=list)


def resolved(leftovers: Sequence[Leftover]) -> list[Leftover]:
    """As they are remembered: with the inputs folded into the key."""
    keys = (wire.digest([item.key, [files.read(path) for path in item.inputs]]) for item in leftovers)
    return [replace(item, key=key, inputs=[]) for item, key in zip(leftovers, keys)]


def discard(leftovers: Sequence[Leftover]) -> None:
    for item in leftovers:
        for unit in item.units:
            if systemd.status(unit).running:
                systemd.control("stop", unit)
        for path in (path for pattern in item.paths for path in glob.glob(pattern)):
            os.unlink(path)
        for command in item.commands:
            commands.attempt(*command)
