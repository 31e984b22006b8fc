"""The state file of the providers that this collection installed on a host, so that it removes only those."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

from ..._base import codec, paths
from ..._host import files
from ..._host.files import File

FORMAT = 1


@dataclass
class InstallRecord:
    """A run records a file before it creates it, and drops the record only after it has removed the file."""

    format: int = FORMAT
    bin_dir: str = ""
    config_path: str = ""
    names: list[str] = field(default_factory=list)
    binaries: list[str] = field(default_factory=list)
    # The binaries that replaced someone else's program.
    replacing: list[str] = field(default_factory=list)
    configs: list[str] = field(default_factory=list)
    # The original of someone else's config that we edit in place, and those of its entries that ours replaced.
    borrowed: Optional[File] = None
    displaced: list[dict[str, Any]] = field(default_factory=list)
    # Format 1 has this cache of parsed files, which nothing fills or reads any more.
    parsed: dict[str, Any] = field(default_factory=dict)


def of_kubelet() -> str:
    return f"{paths.STATE}/providers/ledger.json"


def load(path: str) -> InstallRecord:
    text = files.read(path)
    if text is None:
        return InstallRecord()
    return codec.load_stored(
        InstallRecord, text, path, FORMAT, "delete it, and the providers here will count as someone else's"
    )


def save(path: str, record: InstallRecord) -> None:
    text = codec.dumps(record)
    if not (record.names or record.binaries or record.configs or record.borrowed):
        Path(path).unlink(missing_ok=True)
    elif files.read(path) != text:
        files.store(File(path, text, 0o600))
