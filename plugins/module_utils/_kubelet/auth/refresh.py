"""Refreshes the client CA once, for the timer. A failure leaves the last good CA in place."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import partial

from ..._base import codec, paths
from ..._base.errors import Failure
from ..._host import files, systemd
from ..._host.files import Changes, File
from ..._host.systemd import KUBELET
from . import client_ca
from .client_ca import ClientCa
from .request import Request

FORMAT = 1
# This file names the kubelet process that started before the CA changed, so the next refresh can finish a killed one.
STALE = "/run/boatyard-kubelet-auth.stale"


@dataclass(frozen=True)
class Record:
    """The settings that a run stores for the timer and for the next run."""

    format: int = FORMAT
    request: Request = field(default_factory=Request)
    restarts_kubelet: bool = False
    # The paths of all bundles and identity files that a run may have written.
    owned: list[str] = field(default_factory=list)


def load(path: str) -> Record | None:
    text = files.read(path)
    return None if text is None else codec.load_stored(Record, text, path, FORMAT, "delete it and run the role again")


def install(found: ClientCa, record: Record, changes: Changes) -> None:
    def mark() -> None:
        if record.restarts_kubelet and not changes.check_mode:
            files.store(File(STALE, systemd.status(KUBELET).invocation))

    client_ca.write(found, record.request.dest, changes, mark)


def restart_if_stale(record: Record, changes: Changes) -> None:
    """Restarts a kubelet below 1.36, which verifies with the new CAs but still asks clients for the old ones."""
    marked = files.read(STALE) if record.restarts_kubelet else None
    would_change = record.restarts_kubelet and changes.check_mode and record.request.dest in changes.paths
    if marked is None and not would_change:
        return
    now, action = systemd.status(KUBELET), f"restart {KUBELET}"
    if now.running and (would_change or now.invocation == marked) and action not in changes.actions:
        changes.act(action, partial(systemd.control, "try-restart", KUBELET))
    if not changes.check_mode:
        os.unlink(STALE)


def refresh(path: str) -> list[str]:
    """Returns lines for the journal, each with the prefix that sets its priority."""
    record = load(path)
    if record is None:
        raise Failure(f"{path} does not exist; run the role again")
    found, changes = client_ca.resolve(record.request), Changes(check_mode=False)
    with changes.locking(paths.STATE):
        # A run may have changed the source while this one waited.
        if load(path) != record:
            return []
        install(found, record, changes)
        restart_if_stale(record, changes)
    lines = [f"<5>{action}" for action in changes.actions]
    if changes.paths:
        lines += [f"<5>trusting {authority} from {found.origin}" for authority in found.authorities]
    return lines + [f"<4>{warning}" for warning in found.warnings]
