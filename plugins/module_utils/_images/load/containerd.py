"""Lists and imports the images of a node's containerd. It needs only `ctr` and the standard library."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import BinaryIO

from ..._base.errors import Failure
from ..._host import commands
from ..._oci.errors import ImageError
from ..._oci.manifest import Descriptor
from ..restore.report import FAILED, Outcome
from .batch import LOADED, Batch, Load, NodeContent

# The kubelet sees only this namespace, and its garbage collection skips images with this label.
_NAMESPACE = "k8s.io"
_PINNED = "io.cri-containerd.pinned=pinned"
_IMPORT_TIMEOUT = 3600
_CHUNK_SIZE = 2**20


class Containerd:
    def __init__(self, address: str, snapshotter: str | None) -> None:
        program = shutil.which("ctr") or shutil.which("ctr", path=commands.SYSTEM_PATH)
        if program is None:
            raise Failure("this host has no ctr; install containerd first")
        if not os.access(address, os.W_OK):
            remedy = "use become" if os.path.exists(address) else "start containerd, or name its socket in address"
            raise Failure(f"containerd cannot be reached at {address}; {remedy}")
        self._ctr = (program, "--address", address, "--namespace", _NAMESPACE)
        self._snapshotter = ("--snapshotter", snapshotter) if snapshotter else ()

    def content(self) -> NodeContent:
        rows = [line.split() for line in commands.run(*self._ctr, "images", "list").splitlines()[1:]]
        # This command fails if any image is broken, but still lists the intact ones.
        whole = set(commands.attempt(*self._ctr, "images", "check", "--quiet", *self._snapshotter).stdout.split())
        return NodeContent(
            machine=os.uname().machine,
            blobs=commands.run(*self._ctr, "content", "list", "--quiet").split(),
            ready={row[0]: row[2] for row in rows if row[0] in whole},
            pinned=[row[0] for row in rows if _PINNED in row[-1].split(",")],
        )

    def load(self, batch: Batch, path: str | None) -> list[Outcome]:
        outcomes = []
        delivered: set[str] = set()
        with open(path or os.devnull, "rb") as file:
            for load in batch.loads:
                try:
                    if load.lacking is not None:
                        blobs = [blob for blob in load.lacking if blob.digest not in delivered]
                        self._import(load, _archive(load, blobs, file, batch.offsets))
                        delivered.update(blob.digest for blob in blobs)
                    for name in load.names:
                        commands.run(*self._ctr, "images", "label", name, _PINNED)
                    outcomes.append(load.outcome(LOADED))
                except Failure as error:
                    outcomes.append(load.outcome(FAILED, str(error)))
        return outcomes

    def _import(self, load: Load, stream: Iterable[bytes]) -> None:
        # --local is the default only in 1.7. In 2, the transfer service would unpack only its configured platforms.
        command = (*self._ctr, "images", "import", "--local", "--platform", load.platform, *self._snapshotter, "-")
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors)
            watchdog = threading.Timer(_IMPORT_TIMEOUT, process.kill)
            watchdog.start()
            try:
                if process.stdin is None:
                    raise AssertionError("ctr was started with a pipe")
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.writelines(stream)
            finally:
                status = process.wait()
                watchdog.cancel()
            errors.seek(0)
            stderr = errors.read().decode(errors="replace").strip()[-1000:]
        if status:
            raise ImageError(f"containerd did not import it: {stderr or f'ctr ended with status {status}'}")


def _archive(load: Load, blobs: Iterable[Descriptor], batch: BinaryIO, offsets: Mapping[str, int]) -> Iterator[bytes]:
    """Yields the tar stream that `ctr images import` reads. It leaves out the blobs that containerd has."""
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
