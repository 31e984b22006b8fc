"""State that a program keeps between starts, and that stops it from starting once a setting has changed."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .._base import codec
from . import commands, files, systemd


@dataclass(frozen=True)
class StaleState:
    # The state stays valid while this key and the content of `inputs` are unchanged.
    key: str
    inputs: list[str] = field(default_factory=list)
    # To discard it, the units are stopped, the globs are deleted, and the commands are run. A command
    # may fail, which means that there was nothing to remove.
    paths: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    commands: list[list[str]] = field(default_factory=list)


def resolved(stale_states: Sequence[StaleState]) -> list[StaleState]:
    """Returns the entries in the form that is stored, with the content of their inputs hashed into the key."""
    keys = (codec.digest([item.key, [files.read(path) for path in item.inputs]]) for item in stale_states)
    return [replace(item, key=key, inputs=[]) for item, key in zip(stale_states, keys)]


def discard(stale_states: Sequence[StaleState]) -> None:
    for item in stale_states:
        for unit in item.units:
            if systemd.status(unit).running:
                systemd.control("stop", unit)
        for path in (path for pattern in item.paths for path in glob.glob(pattern)):
            os.unlink(path)
        for command in item.commands:
            commands.attempt(*command)
