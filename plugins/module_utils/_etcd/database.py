"""Reads the keys of an etcd snapshot, which is a bbolt file.

etcd's tools show values only through a running server, which would double the memory of a member's host.
"""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator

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


def current_values(path: str, most: int) -> dict[str, bytes]:
    """Returns the first `most` bytes of the value of each key that is not deleted."""
    found = {}
    with open(path, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        magic, _, page_size, _, root = _META.unpack_from(data, _PAGE.size)
        if magic != _MAGIC:
            raise Failure(f"{path} is not a database of etcd")
        buckets = {name: start for name, start, _ in _entries(data, page_size, root * page_size)}
        page, _ = _BUCKET.unpack_from(data, buckets[b"key"])
        first = page * page_size if page else buckets[b"key"] + _BUCKET.size
        # Entries come in the order of their revisions, so the last one of a key is its present state.
        for revision, start, size in _entries(data, page_size, first):
            # A restore raises the revision with an entry that has no content.
            if not size:
                continue
            fields = _fields(data[start : start + size])
            key = fields[_KEY].decode(errors="replace")
            found[key] = fields.get(_VALUE, b"")[:most]
            if len(revision) > _REVISION_SIZE:
                del found[key]
    return found


def _entries(data: mmap.mmap, page_size: int, page: int) -> Iterator[tuple[bytes, int, int]]:
    """Yields each key below the page at that offset, with the offset and the size of its value."""
    _, kind, count, _ = _PAGE.unpack_from(data, page)
    for element in range(page + _PAGE.size, page + _PAGE.size + count * _LEAF.size, _LEAF.size):
        if kind & _IS_BRANCH:
            yield from _entries(data, page_size, _BRANCH.unpack_from(data, element)[2] * page_size)
        else:
            _, offset, key_size, size = _LEAF.unpack_from(data, element)
            value = element + offset + key_size
            yield data[element + offset : value], value, size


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
