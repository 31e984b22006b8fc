"""Tells a healthy component from a broken one, and from one that only waits for another."""

from __future__ import annotations

import enum
import http.client
import os
import socket
import time
from contextlib import closing
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from .._base import tls
from .._base.timeouts import stretched
from . import commands, systemd

POLL_SECONDS = 0.1
# A program refuses bad flags and files within this time, even when its upstreams are down.
STARTUP_SECONDS = 3


@dataclass(frozen=True)
class Health:
    """Healthy means that `url` answers 200, or else that `command` prints `expect`, or else that `path` exists."""

    url: str = ""
    cert_file: str = ""
    key_file: str = ""
    command: list[str] = field(default_factory=list)
    expect: str = ""
    path: str = ""
    timeout: float = 90
    # The program must stay up for this many seconds, because some answer before they have finished starting.
    settle: float = 0
    # It cannot be healthy while fewer than `needed` of the `upstreams` (URLs) accept connections.
    upstreams: list[str] = field(default_factory=list)
    needed: int = 0
    # `url` must also answer a caller without a certificate, as HAProxy's check is. 401 counts as an answer.
    anonymous_too: bool = False
    # These must answer 200 beside `url`.
    metrics_urls: list[str] = field(default_factory=list)


class Outcome(enum.Enum):
    HEALTHY = "is healthy"
    WAITING = "waits"
    EXITED = "exited"
    UNHEALTHY = "did not become healthy"


def is_healthy(health: Health) -> bool:
    if health.url:
        answers = all(_status(url, health) == 200 for url in (health.url, *health.metrics_urls))
        return answers and (not health.anonymous_too or _status(health.url, Health()) in (200, 401))
    if health.command:
        done = commands.attempt(*health.command, timeout=5)
        return done.returncode == 0 and health.expect in done.stdout
    return os.path.exists(health.path)


def is_waiting(health: Health) -> bool:
    return sum(accepts(url) for url in health.upstreams) < health.needed


def watch(unit: str, health: Health) -> Outcome:
    """Follows the unit's present process until its outcome is clear."""
    started, first = time.monotonic(), systemd.status(unit)
    while True:
        healthy, elapsed, now = is_healthy(health), time.monotonic() - started, systemd.status(unit)
        if not now.running or now.invocation != first.invocation:
            return Outcome.EXITED
        if healthy and elapsed >= health.settle:
            return Outcome.HEALTHY
        if not healthy and elapsed > stretched(STARTUP_SECONDS) and is_waiting(health):
            return Outcome.WAITING
        if elapsed > stretched(health.timeout):
            return Outcome.UNHEALTHY
        time.sleep(POLL_SECONDS + elapsed / 50)


def _status(url: str, health: Health) -> int | None:
    parts = urlsplit(url)
    try:
        connection = http.client.HTTPConnection(parts.netloc, timeout=stretched(3))
        if parts.scheme == "https":
            # Only the status of a local program is read, so its certificate may be anyone's.
            context = tls.unverified(health.cert_file, health.key_file)
            connection = http.client.HTTPSConnection(parts.netloc, timeout=stretched(3), context=context)
        with closing(connection):
            connection.request("GET", f"{parts.path}?{parts.query}".rstrip("?"))
            return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return None


def accepts(url: str) -> bool:
    parts = urlsplit(url)
    try:
        socket.create_connection((parts.hostname, parts.port or 443), timeout=stretched(2)).close()
    except OSError:
        return False
    return True
