"""An image as the tar stream that `ctr images import` reads. It leaves out the blobs that containerd has."""

from __future__ import annotations

import json
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from ..._oci.errors import ImageError
from ..._oci.manifest import Descriptor
from .model import Load

_CHUNK_SIZE = 2**20


def archive(load: Load, blobs: Iterable[Descriptor], batch: BinaryIO, offsets: Mapping[str, int]) -> Iterator[bytes]:
    root = {"mediaType": load.root.media_type, "digest": load.root.digest, "size": load.root.size}
    entries = [{**root, "annotations": {"io.containerd.image.name": name}} for name in load.names]
    documents = {
        "oci-layout": {"imageLayoutVersion": "1.0.0"},
        "index.json": {"schemaVersion": 2, "manifests": entries},
    }
    for blob in blobs:
        name = f"blobs/{blob.digest.replace(':', '/')}"
        yield from _member(name, blob.size, _slice(batch, offsets[blob.digest], blob.size))
    for name, document in documents.items():
        content = json.dumps(document).encode()
        yield from _member(name, len(content), [content])
    yield bytes(2 * tarfile.BLOCKSIZE)


def _member(name: str, size: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf(tarfile.PAX_FORMAT)
    yield from chunks
    yield bytes(-size % tarfile.BLOCKSIZE)


def _slice(file: BinaryIO, offset: int, size: int) -> Iterator[bytes]:
    file.seek(offset)
    while size:
        chunk = file.read(min(size, _CHUNK_SIZE))
        if not chunk:
            raise ImageError("its blobs arrived on the node cut short")
        size -= len(chunk)
        yield chunk
