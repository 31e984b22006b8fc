"""Restarts the components that read a renewed certificate only when they start."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from ..._base import paths
from ..._base.errors import Failure
from ..._host import component, files, health, state, systemd
from ..._host.component import Component
from ..._host.files import Changes, File
from . import turns
from .certificates import Due
from .config import Config

API_SERVER = "kube-apiserver"
# The API server drops the connections that it made with a former client certificate only within five minutes.
_KEPT_IN_CONNECTIONS = ("apiserver-kubelet-client", "front-proxy-client")
_CONNECTIONS_RENEWED = timedelta(minutes=6)


def note_readers(due: Due) -> None:
    """Records the restarts that a renewal calls for, before it is made, so that no kill or reboot loses one."""
    for planned in _installed():
        is_read = due.path in [*planned.inputs, *(item.cert_file for item in planned.kubeconfigs if item.embed)]
        ends_in_use = due.wanted.name in _KEPT_IN_CONNECTIONS and due.time_left < _CONNECTIONS_RENEWED
        if is_read or (planned.name == API_SERVER and ends_in_use):
            files.store(File(_mark(planned.name), ""))


def restart_due(config: Config, problems: dict[str, str]) -> Iterator[str]:
    """Yields a line for each restart. One that has to wait or has failed is left for the next round."""
    due = [planned for planned in _installed() if os.path.exists(_mark(planned.name)) or _is_too_old(planned)]
    if not (due and config.is_control_plane):
        yield from _restart_all(due, problems)
        return
    if due[0].name == API_SERVER and not health.is_healthy(due[0].health):
        # It serves nobody, and could not grant a turn.
        yield from _restart_all([due.pop(0)], problems)
    try:
        with turns.taking(config) as is_own_turn:
            is_spared = config.is_only_control_plane or turns.another_api_server_is_ready(config)
            if is_own_turn:
                yield from _restart_all([item for item in due if is_spared or item.name != API_SERVER], problems)
            if not is_spared and due and due[0].name == API_SERVER:
                problems[state.path_of(API_SERVER)] = f"{API_SERVER} is due to restart, and no other one is ready"
    except Failure as error:
        problems.update({state.path_of(item.name): f"{item.name} is due to restart, but {error}" for item in due})


def _restart_all(due: list[Component], problems: dict[str, str]) -> Iterator[str]:
    for planned in due:
        try:
            if _restart(planned):
                yield f"restarted {planned.unit}"
        except Failure as error:
            problems[state.path_of(planned.name)] = f"cannot restart {planned.name}: {str(error).splitlines()[0]}"
        else:
            with suppress(FileNotFoundError):
                os.unlink(_mark(planned.name))


def _restart(planned: Component) -> bool:
    changes = Changes(check_mode=False)
    if not systemd.status(planned.unit).meant_to_run:
        # Someone has stopped it, and it reads the new files when they start it.
        return False
    if planned.name == "etcd":
        if component.was_started_on_present_files(planned.name):
            return False
        raise Failure("a flag of yours names a renewed certificate; run boatyard.kube.certificates")
    if _is_edited(planned):
        # Nobody is there to see an edit by hand undone, so the unit is restarted on its files as they are.
        with changes.locking(paths.STATE):
            systemd.control("restart", planned.unit)
            outcome = health.watch(planned.unit, planned.health)
        if outcome not in (health.Outcome.HEALTHY, health.Outcome.WAITING):
            raise Failure(f"it {outcome.value}, on files that were edited by hand")
        return True
    reason = "it is due" if planned.name == API_SERVER else ""
    component.refresh([planned.name], changes, lambda _: None, in_turn=True, restart_reason=reason)
    return f"restart {planned.unit}" in changes.actions


def _is_edited(planned: Component) -> bool:
    """A kubeconfig is as planned with the new certificate, and after a rollback with the old one."""
    known, wanted = state.load(planned.name), [*planned.files, *(item.file() for item in planned.kubeconfigs)]
    ours = {(file.path, file.content) for file in (*wanted, *known.good_files)}
    return bool(known.started_with) and any((file.path, files.read(file.path)) not in ours for file in wanted)


def _installed() -> list[Component]:
    """The API server comes first, since its restart can end the controllers."""
    return sorted(component.installed().values(), key=lambda planned: planned.name != API_SERVER)


def _is_too_old(planned: Component) -> bool:
    if not planned.max_age_days:
        return False
    status = systemd.status(planned.unit)
    return status.running and status.age > planned.max_age_days * 86400


def _mark(name: str) -> str:
    return f"{paths.STATE}/applied/renewed-{name}"
