"""Reads the keys of an etcd snapshot, which is a bbolt file.

etcd's tools show values only through a running server, which would double the memory of a member's host.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Iterator

from .._base.errors import Failure

_MAGIC = 0xED0CDAED
# A page starts with its id, its kind, its number of elements and its number of further pages.
_PAGE = struct.Struct("=QHHI")
# The meta page has the magic number, the version, the page size, flags, and the page of the root bucket.
_META = struct.Struct("=IIIIQ")
# A branch element has the offset and size of a key, and the page below it.
_BRANCH = struct.Struct("=IIQ")
# A leaf element has flags, the offset and size of a key, and the size of the value that follows the key.
_LEAF = struct.Struct("=IIII")
# A bucket has a root page and a counter. If the root page is 0, the bucket's only page follows inline.
_BUCKET = struct.Struct("=QQ")
_IS_BRANCH = 1
# A deletion has one more byte after its revision.
_REVISION_SIZE = 17
# These are field numbers of etcd's protobuf message KeyValue.
_KEY, _VALUE = 1, 5


def current_values(path: str, most: int, wanted: Callable[[str, bytes], object] | None = None) -> dict[str, bytes]:
    """Returns the first `most` bytes of the value of each key that is not deleted, if `wanted` accepts the two."""
    found = {}
    with open(path, "rb") as stream:
        magic, _, page_size, _, root = _META.unpack_from(stream.read(_PAGE.size + _META.size), _PAGE.size)
        if magic != _MAGIC:
            raise Failure(f"{path} is not a database of etcd")

        # The file is read a page at a time, since all of a mapped file would come to count as this process's memory.
        def read(page: int) -> bytes:
            further = _PAGE.unpack(os.pread(stream.fileno(), _PAGE.size, page * page_size))[3]
            return os.pread(stream.fileno(), (1 + further) * page_size, page * page_size)

        bucket = dict(_entries(read(root), read))[b"key"]
        first, _ = _BUCKET.unpack_from(bucket)
        # Entries come in the order of their revisions, so the last one of a key is its present state.
        for revision, message in _entries(read(first) if first else bucket[_BUCKET.size :], read):
            # A restore raises the revision with an entry that has no content.
            if not message:
                continue
            fields = _fields(message)
            key, value = fields[_KEY].decode(errors="replace"), fields.get(_VALUE, b"")[:most]
            found[key] = value
            if len(revision) > _REVISION_SIZE or (wanted and not wanted(key, value)):
                del found[key]
    return found


def _entries(page: bytes, read: Callable[[int], bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Yields each key in and below the page, with its value."""
    _, kind, count, _ = _PAGE.unpack_from(page)
    for element in range(_PAGE.size, _PAGE.size + count * _LEAF.size, _LEAF.size):
        if kind & _IS_BRANCH:
            yield from _entries(read(_BRANCH.unpack_from(page, element)[2]), read)
        else:
            _, offset, key_size, size = _LEAF.unpack_from(page, element)
            value = element + offset + key_size
            yield page[element + offset : value], page[value : value + size]


def _fields(message: bytes) -> dict[int, bytes]:
    """Returns the fields of a KeyValue that hold bytes. All its other fields are integers."""
    fields, position = {}, 0
    while position < len(message):
        tag, position = _integer(message, position)
        number, position = _integer(message, position)
        if tag & 7:
            fields[tag >> 3] = message[position : position + number]
            position += number
    return fields


def _integer(message: bytes, position: int) -> tuple[int, int]:
    """Returns a protobuf varint, and the position after it."""
    number = shift = 0
    while True:
        byte = message[position]
        number, shift, position = number | (byte & 0x7F) << shift, shift + 7, position + 1
        if byte < 0x80:
            return number, position
