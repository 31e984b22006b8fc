"""Measures the objects in etcd by their kind. It reads all of them, and needs no API server."""

from __future__ import annotations

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._base.formatting import readable_size
from .client import Etcd

# An object may have 1.5 MiB, and the member holds a whole page of them in memory.
_PAGE = 100
_PAGE_SECONDS = 120
# These kinds are stored under other names than kubectl knows.
_RENAMED = {
    "minions": "nodes",
    "controllers": "replicationcontrollers",
    "services/specs": "services",
    "services/endpoints": "endpoints",
}
# In the database an object has a header, and leaves a part of its last page of 4 KiB empty.
_HEADER, _HALF_PAGE = 64, 2048


@dataclass
class Kind:
    objects: int = 0
    # This has the bytes by namespace, which is "" for objects without one.
    sizes: Counter[str] = field(default_factory=Counter)
    # This is an estimate of what they take in a defragmented database.
    stored: int = 0

    @property
    def size(self) -> int:
        return sum(self.sizes.values())


def by_kind(member: Etcd) -> dict[str, Kind]:
    kinds: dict[str, Kind] = defaultdict(Kind)
    for key, size in _sizes(member):
        name, namespace = place_of(key)
        kind = kinds[name]
        kind.objects += 1
        kind.sizes[namespace] += size
        kind.stored += _HEADER + size + min(size // 2, _HALF_PAGE)
    return kinds


def largest(kinds: dict[str, Kind], most: int = 3) -> list[str]:
    described = []
    for name, kind in sorted(kinds.items(), key=lambda item: -item[1].size)[:most]:
        ((namespace, size),) = kind.sizes.most_common(1)
        where = f", {readable_size(size)} of it in the namespace {namespace}" if namespace else ""
        described.append(f"{name} ({kind.objects} with {readable_size(kind.size)}{where})")
    return described


def place_of(key: str) -> tuple[str, str]:
    """Returns the kind and the namespace in a key such as /registry/GROUP/RESOURCE/NAMESPACE/NAME."""
    parts = key.split("/")[2:]
    if len(parts) < 2:
        return "other keys", ""
    if len(parts) > 2 and "." in parts[0]:
        parts[:2] = [f"{parts[1]}.{parts[0]}"]
    elif len(parts) > 2 and parts[0] == "services":
        parts[:2] = ["/".join(parts[:2])]
    return _RENAMED.get(parts[0], parts[0]), parts[1] if len(parts) > 2 else ""


def _sizes(member: Etcd) -> Iterator[tuple[str, int]]:
    # A zero byte is the lowest key, and as the end of a range it means that there is none.
    zero = key = b"\0"
    while True:
        request = {"key": base64.b64encode(key).decode(), "range_end": base64.b64encode(zero).decode()}
        page = member.ask("kv/range", {**request, "limit": _PAGE, "serializable": True}, _PAGE_SECONDS)
        for pair in page.get("kvs", []):
            key = base64.b64decode(pair["key"])
            yield key.decode(errors="replace"), len(key) + len(pair.get("value", "")) * 3 // 4
        if not page.get("more"):
            return
        key += zero
