"""How long the client waits for a registry, and how often it tries."""

from __future__ import annotations

import random
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz


@dataclass(frozen=True)
class Timeouts:
    """Times are in seconds."""

    attempts: int = 5
    first_pause: float = 0.5
    longest_retry_after: float = 120
    connect_timeout: float = 10
    read_timeout: float = 60
    resumptions: int = 100
    # A host that accepted no connection in any attempt is tried again after this long.
    outage: float = 60

    def pause(self, failures: int) -> float:
        """The pause doubles with each failure. The jitter keeps threads from retrying at the same moment."""
        return self.first_pause * 2.0 ** (failures - 1) * random.uniform(0.75, 1.25)


def retry_after(header: str) -> float:
    """Returns the seconds that a Retry-After header asks for, as a number or a date. Returns 0 if it is neither."""
    if header.strip().isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
