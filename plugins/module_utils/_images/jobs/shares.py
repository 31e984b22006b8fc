"""Divides the images among Jobs."""

from __future__ import annotations

from collections.abc import Sequence

from ..wanted import Wanted

# Small enough that a Job with large images does not leave the others idle for long.
MOST_IMAGES = 50

# Positions in the list of all images.
Share = tuple[int, ...]


def divide(images: Sequence[Wanted], jobs: int) -> list[Share]:
    """Even shares of images with neighbouring names: these have most layers in common, which a worker fetches once."""
    ordered = sorted(range(len(images)), key=lambda position: images[position].reference.repository)
    return cut(tuple(ordered), max(min(jobs, len(images)), -(-len(images) // MOST_IMAGES)))


def cut(share: Share, pieces: int) -> list[Share]:
    return [share[len(share) * piece // pieces : len(share) * (piece + 1) // pieces] for piece in range(pieces)]
