"""Cuts a stream into the parts of an upload, within a fixed amount of memory for all uploads together."""

from __future__ import annotations

import itertools
import mmap
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ..._oci.errors import StoreError

PART_SIZE = 8 * 2**20
_MAX_PARTS = 10_000
_BUDGET = 96 * 2**20
# An upload up to this size reserves no memory, so that locks and records do not queue behind layers.
_NEGLIGIBLE = 2**18


def part_size_for(size: int) -> int:
    return max(PART_SIZE, -(-size // _MAX_PARTS))


class Part:
    """Memory that boto3 reads as a file, without copying it."""

    def __init__(self, content: memoryview) -> None:
        self.content = content
        self._position = 0

    def __len__(self) -> int:
        return len(self.content)

    def read(self, size: int | None = None) -> memoryview:
        piece = self.content[self._position : None if size is None or size < 0 else self._position + size]
        self._position += len(piece)
        return piece

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: len(self)}[whence]
        return self._position

    def tell(self) -> int:
        return self._position


@contextmanager
def buffers_for(size: int, part_size: int) -> Iterator[list[memoryview]]:
    """Yields the memory of one upload: a buffer for its only part, or two that its parts use in turn.

    They are anonymous mappings, whose memory returns to the system at once. Heap memory would pile up in each thread.
    """
    mappings = [_mapping(length) for length in (min(part_size, size), min(part_size, size - part_size)) if length > 0]
    try:
        yield [memoryview(mapping) for mapping in mappings]
    finally:
        # A mapping cannot be closed while a view of it exists, and boto3's requests keep theirs until a collection.
        for mapping in mappings:
            mapping.madvise(mmap.MADV_DONTNEED)


def cut(chunks: Iterable[bytes], size: int, buffers: Sequence[memoryview]) -> Iterator[Part]:
    """Yields the last part only after `chunks` has ended, so content that fails its check is never sent completely.

    A part is overwritten once the caller asks for the next but one.
    """
    left, filled, turns = size, 0, itertools.cycle(buffers)
    buffer = next(turns, memoryview(b""))
    for chunk in chunks:
        if len(chunk) > left:
            raise StoreError(f"the content is longer than the {size} bytes announced")
        rest = memoryview(chunk)
        while rest:
            count = min(len(rest), len(buffer) - filled)
            buffer[filled : filled + count] = rest[:count]
            rest, left, filled = rest[count:], left - count, filled + count
            if left and filled == len(buffer):
                yield Part(buffer)
                buffer, filled = next(turns), 0
    if left:
        raise StoreError(f"the content is shorter than the {size} bytes announced")
    if filled:
        yield Part(buffer[:filled])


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
