"""Counts the modules of this run that have changed a host or failed, across all of Ansible's workers."""

from __future__ import annotations

import os

from ansible import constants


def add() -> None:
    with open(_path(), "ab") as tally:
        tally.write(b".")


def count() -> int:
    return os.path.getsize(_path()) if os.path.exists(_path()) else 0


def _path() -> str:
    # Ansible makes this folder for each run.
    return os.path.join(constants.DEFAULT_LOCAL_TMP, "changes")  # type: ignore[attr-defined]
