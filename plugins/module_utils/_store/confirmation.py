"""A confirmation notes that a later run found the same images as an export. docs/image-store.md states its format.

It is an empty file with all data in its name, so one listing reads all confirmations and a full disk has room for it.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from .record import EXPORT_ID

CONFIRMATIONS = "confirmations/v1"
_KEY = re.compile(rf"{CONFIRMATIONS}/({EXPORT_ID.pattern})_({EXPORT_ID.pattern})_([0-9]{{1,11}})")


class Confirmation(NamedTuple):
    export_id: str
    # This is the id that the run would have given to a new export. It orders the runs even if the clock goes back.
    run_id: str
    # The seconds count from the epoch, by the store's clock.
    seconds: int

    @property
    def key(self) -> str:
        return f"{CONFIRMATIONS}/{self.export_id}_{self.run_id}_{self.seconds}"


def parse_confirmation(key: str) -> Confirmation | None:
    """Returns None for a file of another program."""
    found = _KEY.fullmatch(key)
    return Confirmation(found[1], found[2], int(found[3])) if found else None
