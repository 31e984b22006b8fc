"""What the workers of one ansible-playbook run share, through the folder that Ansible makes for the run."""

from __future__ import annotations

import fcntl
import hashlib
import os
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from ..module_utils._base.errors import Failure, some
from ._private_api import run_folder

_RUN_FACT = "boatyard_run"


def path_of(name: str) -> str:
    """Returns a path in the run's folder, which Ansible removes when the playbook ends."""
    return os.path.join(run_folder(), name)


def run_id() -> str:
    """Returns an id that tells this run's facts from those that a fact cache has kept of an earlier one."""
    return hashlib.sha256(path_of("run").encode()).hexdigest()[:16]


def run_key() -> bytes:
    """Returns a secret that is the same for all hosts of this run."""
    with _locked("key") as file:
        key = file.read()
        if not key:
            key = secrets.token_hex()
            file.write(key)
    return key.encode()


def of_this_run(**facts: Any) -> dict[str, Any]:
    return {**facts, _RUN_FACT: run_id()}


def are_current(facts: Mapping[str, Any]) -> bool:
    return bool(facts.get(_RUN_FACT) == run_id())


def note_change() -> None:
    """Counts a module that has changed a host or failed."""
    with open(path_of("changes"), "ab") as counter:
        counter.write(b".")


def count_changes() -> int:
    return os.path.getsize(path_of("changes")) if os.path.exists(path_of("changes")) else 0


def rolling_restart(task: str, host: str, restart: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Lets the hosts of one task restart one at a time, and ends the rollout at the first that fails."""
    with _locked(f"rollout-{task}") as file:
        if failed := file.read():
            raise Failure(f"left as it is, since the rollout stopped at {failed}")
        file.write(host)
        file.flush()
        result = restart()
        if not result.get("failed"):
            file.truncate(0)
        return result


def begin_turn(host: str, batch: Collection[str]) -> None:
    with _locked("turns") as file:
        _refuse_unended(file, batch)
        file.write(f"+{host}\n")


def end_turn(host: str) -> None:
    with _locked("turns") as file:
        file.write(f"-{host}\n")


def require_ended_turns() -> None:
    with _locked("turns") as file:
        _refuse_unended(file, ())


def _refuse_unended(turns: IO[str], batch: Collection[str]) -> None:
    """After a host has become unreachable, Ansible goes on with the next batch in spite of any_errors_fatal."""
    last = {line[1:]: line[0] for line in turns.read().splitlines()}
    if unended := [host for host, sign in last.items() if sign == "+" and host not in batch]:
        raise Failure(f"left as it is, since the run stopped at {some(unended)}")


@contextmanager
def _locked(name: str) -> Iterator[IO[str]]:
    with open(path_of(name), "a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        yield file
