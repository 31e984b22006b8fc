"""What a host remembers of the providers that were installed here, so that only those are ever removed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

from ..._base import codec, paths
from ..._host import files
from ..._host.files import File

FORMAT = 1


@dataclass
class Ledger:
    """Whatever a run may create is entered before, and whatever it removes is struck out after."""

    format: int = FORMAT
    bin_dir: str = ""
    config_path: str = ""
    names: list[str] = field(default_factory=list)
    binaries: list[str] = field(default_factory=list)
    # Those of them that took the place of someone else's.
    replacing: list[str] = field(default_factory=list)
    configs: list[str] = field(default_factory=list)
    # Someone else's config that is edited in place, as it was before, and its entries that ours have replaced.
    borrowed: Optional[File] = None
    displaced: list[dict[str, Any]] = field(default_factory=list)
    # Format 1 has this cache of parsed files, which nothing fills or reads any more.
    parsed: dict[str, Any] = field(default_factory=dict)


def of_kubelet() -> str:
    return f"{paths.STATE}/providers/ledger.json"


def load(path: str) -> Ledger:
    text = files.read(path)
    if text is None:
        return Ledger()
    return codec.load_stored(
        Ledger, text, path, FORMAT, "delete it, and the providers here will count as someone else's"
    )


def save(path: str, ledger: Ledger) -> None:
    text = codec.dumps(ledger)
    if not (ledger.names or ledger.binaries or ledger.configs or ledger.borrowed):
        with suppress(FileNotFoundError):
            Path(path).unlink()
    elif files.read(path) != text:
        files.store(File(path, text, 0o600))
