"""Asks containerd whether it knows a setting, without starting it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from .._base.errors import Failure
from .._base.timeouts import TimedOut
from . import commands


@dataclass(frozen=True)
class ConfigCheck:
    program: str
    # This config has `value` in the setting. containerd prints back only the settings that it knows.
    config: str
    value: str
    refusal: str


def check_configs(checks: Sequence[ConfigCheck]) -> None:
    """Runs the checks, except those whose binary check mode has not installed."""
    for check in checks:
        if os.path.exists(check.program):
            with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
                config.write(check.config)
                config.flush()
                done = commands.attempt(check.program, "--config", config.name, "config", "dump")
            if done.returncode == commands.TIMED_OUT:
                raise TimedOut(f"{check.program} did not print its config: {done.stderr}")
            if done.returncode != 0:
                raise commands.failure(f"{check.refusal}. It says", done)
            if check.value not in done.stdout:
                raise Failure(check.refusal)
