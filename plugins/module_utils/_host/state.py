"""What a host remembers of each component between runs."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .._base import codec, paths
from .._base.errors import Failure
from . import files, units
from .files import File
from .health import Health
from .stale_state import StaleState

FORMAT = 1
_RELEASE = rf"{paths.RELEASES}/([\w-]+)/([0-9][^/\s]*?)(?:-image-\w+)?/bin\b"


@dataclass
class State:
    format: int = FORMAT
    # The process was started with inputs of this digest. It is empty from the first write until the restart.
    started_with: str = ""
    # This lists every file that a run may have written, so that those which leave the plan are removed.
    owned: list[str] = field(default_factory=list)
    # The component was last healthy with these files, this health check and this epoch.
    good_files: list[File] = field(default_factory=list)
    good_health: Health = field(default_factory=Health)
    good_epoch: str = ""
    good_stale_states: list[StaleState] = field(default_factory=list, metadata={"key": "good_leftovers"})
    # The program's own state on disk was made for these settings.
    stale_states: list[StaleState] = field(default_factory=list, metadata={"key": "leftovers"})
    # These are the last planned and the last healthy Component as JSON, for a restart that applies nothing new.
    plan: str = ""
    good_plan: str = ""


def exists(name: str) -> bool:
    return os.path.exists(path_of(name))


def names() -> list[str]:
    return sorted(os.path.basename(path).removesuffix(".json") for path in glob.glob(path_of("*")))


def refuse_lost() -> None:
    """Fails if a unit of ours has no state file, since it would pass for someone else's, and survive a reset."""
    for link in sorted(glob.glob(f"{paths.UNITS}/{units.TARGET}.wants/*.service")):
        name = os.path.basename(link).removesuffix(".service")
        if files.is_ours(link) and not exists(name):
            raise Failure(f'{path_of(name)} is missing; put it back, or create it with {{"format": 1}}, and run again')


def load(name: str) -> State:
    text = files.read(path_of(name))
    if text is None:
        return State()
    return codec.load_stored(State, text, path_of(name), FORMAT, 'replace its content by {"format": 1} and run again')


def planned(name: str) -> dict[str, Any]:
    return dict(json.loads(load(name).plan or "{}"))


def owned_files(but: str = "") -> set[str]:
    """Returns the files of all components but one. Several components may own a file of `host_files`."""
    return {path for name in names() if name != but for path in load(name).owned}


def records() -> dict[str, dict[str, str]]:
    """Returns the records of each component that has been healthy."""
    plans = {name: load(name).good_plan for name in names()}
    return {name: json.loads(plan).get("records", {}) for name, plan in plans.items() if plan}


def releases() -> dict[str, str]:
    """Returns the version of each part of /opt/boatyard that a component was last healthy with.

    The kubelet has a key of its own, because its version may differ from that of the other programs of Kubernetes.
    """
    found = {}
    for name in names():
        known = load(name)
        # The plan also names the programs that no unit does, such as the CNI plugins.
        parts = {**dict(re.findall(_RELEASE, known.good_plan)), **releases_in(known.good_files)}
        if not known.plan:
            # The state was lost or damaged, and the user has replaced it by an empty one.
            parts = dict(re.findall(_RELEASE, files.read(f"{paths.UNITS}/{name}.service") or "")) | parts
        if name == "kubelet" and "kubernetes" in parts:
            parts = {name: parts["kubernetes"]}
        found.update(parts)
    return found


def releases_in(written: Iterable[File]) -> dict[str, str]:
    return dict(re.findall(_RELEASE, "\n".join(file.content for file in written if file.path.endswith(".service"))))


def changed_at() -> dict[str, float]:
    """Returns when each component last changed. Its state file is written only then."""
    return {name: os.path.getmtime(path_of(name)) for name in names()}


def save(name: str, state: State) -> None:
    if not is_saved(name, state):
        files.store(File(path_of(name), codec.dumps(state), 0o600))


def is_saved(name: str, state: State) -> bool:
    return files.read(path_of(name)) == codec.dumps(state)


def forget(name: str) -> None:
    os.unlink(path_of(name))


def path_of(name: str) -> str:
    return f"{paths.STATE}/components/{name}.json"
