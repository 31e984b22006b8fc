"""Decides what becomes of the backup's files that the inventory no longer gives."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from urllib.parse import quote

from ..._base import paths
from ..._base.errors import some
from ..._components.common.context import HostState
from ..._host.named_files import SavedFile
from ..backup.envelope import Contents
from ..backup.inventory_files import InventoryFile

FOLDER = f"{paths.KUBERNETES}/from-backup"


def by_path(contents: Contents) -> dict[str, SavedFile]:
    """Returns what can be put back where a variable names it. A file that differs among hosts is left out."""
    listed = [item.path for item in contents.inventory_files]
    return {
        **{item.path: item.saved for item in contents.inventory_files if listed.count(item.path) == 1},
        **contents.files,
    }


def unused(contents: Contents, host_states: Iterable[HostState]) -> list[InventoryFile]:
    used = {
        path for state in host_states for path in (*state.inventory_files, *(file.path for file in state.named_files))
    }
    return [item for item in contents.inventory_files if item.path not in used]


def copies(contents: Contents, wanted: Collection[str]) -> dict[str, SavedFile]:
    return {
        f"{FOLDER}/{quote(item.hosts[0], safe='')}{item.path}": replace(item.saved, mode=0o600, owner="")
        for item in contents.inventory_files
        if item.path in wanted
    }


def warning(files: Iterable[InventoryFile]) -> str:
    listed = sorted({f"{item.path} ({item.variable})" for item in files})
    return (
        f"the cluster ran with {some(listed, 10)}, which this inventory lacks, so it is restored without them; "
        f"the control planes get copies in {FOLDER}, to set those variables from"
    )
