"""Tells when an export has lost most of the images of an earlier one, as after a wrong filter or kubeconfig."""

from __future__ import annotations

from collections import Counter

from .reference import parse_reference
from .store.record import Record


def images_by_repository(record: Record) -> Counter[str]:
    """Tags are left out, since an upgrade replaces them all and loses nothing."""
    return Counter(parse_reference(image.reference).repository for image in record.images)


def lost_most(earlier: Counter[str], later: Counter[str]) -> bool:
    """A move to another registry changes every repository, so the later export must also be the smaller one."""
    total = sum(earlier.values())
    return sum(later.values()) < total and 2 * sum((earlier - later).values()) > total
