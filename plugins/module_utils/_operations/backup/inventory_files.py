"""The files whose content variables give, as a backup holds them."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..._host import state
from ..._host.files import File
from ..._host.named_files import SavedFile


@dataclass(frozen=True)
class InventoryFile:
    variable: str
    path: str
    # These hosts have this content.
    hosts: list[str]
    saved: SavedFile


def running() -> list[File]:
    """Returns the files that this host's components were last healthy with, which the inventory may no longer have."""
    found = {file.path: file for name in state.names() for file in state.load(name).good_files if file.variable}
    return list(found.values())


def collected(by_host: Mapping[str, Iterable[File]]) -> list[InventoryFile]:
    """Keeps one copy of what several hosts have."""
    holders = defaultdict(list)
    for host, files in sorted(by_host.items()):
        for file in files:
            saved = SavedFile(base64.b64encode(file.content.encode()).decode(), file.mode, file.owner)
            holders[file.variable, file.path, saved].append(host)
    return [InventoryFile(variable, path, hosts, saved) for (variable, path, saved), hosts in holders.items()]
