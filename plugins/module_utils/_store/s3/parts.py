"""Cuts a stream into the parts of an upload, within a fixed amount of memory for all uploads together."""

from __future__ import annotations

import mmap
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ..._oci.errors import StoreError

PART_SIZE = 8 * 2**20
_MAX_PARTS = 10_000
_BUDGET = 96 * 2**20
# An upload up to this size reserves no memory, so that locks and records do not queue behind layers.
_NEGLIGIBLE = 2**18


def part_size_for(size: int) -> int:
    return max(PART_SIZE, -(-size // _MAX_PARTS))


def cut(chunks: Iterable[bytes], size: int, part_size: int) -> Iterator[mmap.mmap]:
    """Yields the last part only after `chunks` has ended, so content that fails its check is never sent completely.

    Parts are anonymous mappings, whose memory returns to the system at once. Heap memory would pile up in each thread.
    """
    left, part = size, None
    for chunk in chunks:
        if len(chunk) > left:
            raise StoreError(f"the content is longer than the {size} bytes announced")
        rest = memoryview(chunk)
        while rest:
            if part is None:
                part = _mapping(min(part_size, left))
            written = part.write(rest[: len(part) - part.tell()])
            rest, left = rest[written:], left - written
            if left and part.tell() == len(part):
                part.seek(0)
                yield part
                part = None
    if left:
        raise StoreError(f"the content is shorter than the {size} bytes announced")
    if part is not None:
        part.seek(0)
        yield part


def _mapping(size: int) -> mmap.mmap:
    mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    # Small pages would fault one by one while the GIL is held. Only Linux has MADV_HUGEPAGE.
    with suppress(AttributeError, OSError):
        mapping.madvise(mmap.MADV_HUGEPAGE)
    return mapping


class MemoryBudget:
    """An upload waits for its memory before it opens its source, so no connection idles meanwhile."""

    def __init__(self) -> None:
        self._free = _BUDGET
        self._changed = threading.Condition()

    @contextmanager
    def reserved(self, size: int) -> Iterator[None]:
        share = 0 if size <= _NEGLIGIBLE else min(size, _BUDGET)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= share)
            self._free -= share
        try:
            yield
        finally:
            with self._changed:
                self._free += share
                self._changed.notify_all()
