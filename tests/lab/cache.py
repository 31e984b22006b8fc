"""Builds a thing once. A folder gets its final name only when it is whole."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from . import files, network, processes
from .settings import CACHE


def cached(name: str, build: Callable[[Path], object], inputs: object = None) -> Path:
    """The folder that `build` filled. Other `inputs` make another folder."""
    folder = CACHE / (name if inputs is None else f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}")
    if folder.exists():
        return folder
    work = CACHE / "work" / name
    work.mkdir(parents=True, exist_ok=True)
    with files.locked(work):
        if folder.exists():
            return folder
        processes.say(f"preparing {name}")
        job = f"build-{name}"
        # The children of a killed build may still be writing.
        processes.kill(lambda: processes.find(job))
        draft = work / "draft"
        files.remove(draft)
        draft.mkdir()
        token = processes.current_job.set(job)
        try:
            with network.outside():
                build(draft)
        finally:
            processes.current_job.reset(token)
        return draft.rename(folder)
