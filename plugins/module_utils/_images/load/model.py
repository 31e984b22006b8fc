"""What a node and the store's host tell each other through the controller."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

from ..._oci.manifest import Descriptor
from ..restore.outcome import Outcome

LOADED = "loaded"


@dataclass(frozen=True)
class NodeContent:
    """What a node's containerd has."""

    machine: str
    blobs: list[str]
    # The digest of each name whose image is whole and unpacked.
    ready: dict[str, str]
    pinned: list[str]


@dataclass(frozen=True)
class Load:
    """One image for one node."""

    reference: str
    names: list[str]
    root: Descriptor
    platform: str
    # None if the node has the image, and it only needs pinning.
    lacking: Optional[list[Descriptor]]

    def outcome(self, state: str, error: str | None = None) -> Outcome:
        return Outcome(self.reference, self.names[-1], self.root.digest, state, error)


@dataclass(frozen=True)
class Batch:
    """Some images' worth of blobs, end to end in one file."""

    loads: list[Load]
    offsets: dict[str, int]
    size: int
