"""The files whose content variables give, as a backup holds them."""

from __future__ import annotations

import base64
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
    """Keeps one copy of what several hosts have, with the mode and owner that it has on the first of them."""
    found: dict[tuple[str, str], InventoryFile] = {}
    for host, files in by_host.items():
        for file in files:
            saved = SavedFile(base64.b64encode(file.content.encode()).decode(), file.mode, file.owner)
            item = found.setdefault((file.path, file.content), InventoryFile(file.variable, file.path, [], saved))
            item.hosts.append(host)
    return list(found.values())
