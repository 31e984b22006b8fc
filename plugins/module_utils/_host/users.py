"""The system accounts that components run as."""

from __future__ import annotations

import pwd
from collections.abc import Iterable
from functools import partial

from . import commands
from .files import Changes

_OPTIONS = (
    "--system",
    "--user-group",
    "--no-create-home",
    "--home-dir",
    "/nonexistent",
    "--shell",
    "/usr/sbin/nologin",
)


def ensure_users(owners: Iterable[str], changes: Changes) -> None:
    """Adds a user with its own group for each name in `owners`, which are written as `user` or `user:group`."""
    for name in sorted({name for owner in owners for name in owner.split(":") if name}):
        try:
            pwd.getpwnam(name)
        except KeyError:
            changes.act(f"add user {name}", partial(commands.run, "useradd", *_OPTIONS, name))
