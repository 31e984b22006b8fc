"""What a host remembers of each component between runs."""

from __future__ import annotations

import glob
import json
import os
from dataclasses import dataclass, field
from typing import Any

from .._base import codec, paths
from .._base.errors import Failure
from . import files, units
from .files import File
from .health import Health
from .stale_state import StaleState

FORMAT = 1


@dataclass
class State:
    format: int = FORMAT
    # Digest of the inputs that the process was started with; empty from the first write until the restart.
    started_with: str = ""
    # Every file that a run may have written, so that those which leave the plan are removed.
    owned: list[str] = field(default_factory=list)
    # The last files that the component was healthy on, with the check and the epoch that go with them.
    good_files: list[File] = field(default_factory=list)
    good_health: Health = field(default_factory=Health)
    good_epoch: str = ""
    good_stale_states: list[StaleState] = field(default_factory=list, metadata={"key": "good_leftovers"})
    # What the program's own state on disk was made for.
    stale_states: list[StaleState] = field(default_factory=list, metadata={"key": "leftovers"})
    # The component as JSON, last planned and last healthy, for a restart that applies nothing new.
    plan: str = ""
    good_plan: str = ""


def exists(name: str) -> bool:
    return os.path.exists(_path(name))


def names() -> list[str]:
    return sorted(os.path.basename(path)[: -len(".json")] for path in glob.glob(_path("*")))


def refuse_lost() -> None:
    """Without its state, a unit of ours would pass for someone else's, or be left running by a reset."""
    for link in sorted(glob.glob(f"{paths.UNITS}/{units.TARGET}.wants/*.service")):
        name = os.path.basename(link).removesuffix(".service")
        if files.is_ours(link) and not exists(name):
            raise Failure(f'{_path(name)} is missing; put it back, or create it with {{"format": 1}}, and run again')


def load(name: str) -> State:
    text = files.read(_path(name))
    if text is None:
        return State()
    return codec.load_stored(State, text, _path(name), FORMAT, 'replace its content by {"format": 1} and run again')


def planned(name: str) -> dict[str, Any]:
    return dict(json.loads(load(name).plan or "{}"))


def records() -> dict[str, dict[str, str]]:
    """Of each component that has been healthy."""
    plans = {name: load(name).good_plan for name in names()}
    return {name: json.loads(plan).get("records", {}) for name, plan in plans.items() if plan}


def changed_at() -> dict[str, float]:
    """A component's state is written only when something about it has changed."""
    return {name: os.path.getmtime(_path(name)) for name in names()}


def save(name: str, state: State) -> None:
    if not is_saved(name, state):
        files.store(File(_path(name), codec.dumps(state), 0o600))


def is_saved(name: str, state: State) -> bool:
    return files.read(_path(name)) == codec.dumps(state)


def forget(name: str) -> None:
    os.unlink(_path(name))


def _path(name: str) -> str:
    return f"{paths.STATE}/components/{name}.json"
