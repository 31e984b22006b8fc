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
    # After this long, a host that took no connection in any attempt is tried again.
    outage: float = 60

    def pause(self, failures: int) -> float:
        """Doubles with each failure; the jitter keeps threads from coming back together."""
        return self.first_pause * 2.0 ** (failures - 1) * random.uniform(0.75, 1.25)


def retry_after(header: str) -> float:
    """The wait that a Retry-After header asks for, in seconds or as a date; 0 if it is neither."""
    if header.strip().isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
