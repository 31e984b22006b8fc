"""Stretches every wait of a module by `kube_timeout_factor`, which reaches the host in the module's environment."""

from __future__ import annotations

import os
import re
import socket

from .errors import Failure, InvalidInput, about

VARIABLE = "kube_timeout_factor"
ENVIRONMENT = "BOATYARD_TIMEOUT_FACTOR"
LARGEST_FACTOR = 100
REMEDY = f"on a slow host, raise {VARIABLE}"


class TimedOut(Failure):
    """What was waited for did not happen in time."""


def read_factor(value: object) -> float:
    written = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,3}(?:\.[0-9]+)?", written) or not 1 <= float(written) <= LARGEST_FACTOR:
        raise InvalidInput(f"{value!r} is not a number from 1 to {LARGEST_FACTOR}")
    return float(written)


def factor() -> float:
    with about(VARIABLE):
        return read_factor(os.environ.get(ENVIRONMENT, "").strip() or 1)


def stretched(seconds: float) -> float:
    return seconds * factor()


def ran_out(seconds: float) -> str:
    """Returns the words for a wait that has ended. `seconds` is already stretched."""
    return f"time ran out after {seconds:.0f} s ({REMEDY})"


def described(error: Exception) -> str:
    """Returns the text of a connection's error, with the remedy if its time ran out."""
    # urllib wraps the cause, and socket.timeout is a TimeoutError only from Python 3.10.
    is_timeout = isinstance(getattr(error, "reason", error), (socket.timeout, TimeoutError))
    return f"time ran out ({REMEDY})" if is_timeout else str(error)
