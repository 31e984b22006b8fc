"""A store in a folder of the host that runs the module."""

from __future__ import annotations

import os
import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ..errors import StoreError
from .backend import Entry, Missing

UPLOADS = "uploads"
_CHUNK_SIZE = 2**20


class Folder:
    def __init__(self, path: str) -> None:
        self.location = path
        self._lock = threading.Lock()
        self._made: set[str] = set()
        self._unsynced: set[str] = set()

    def list(self, folder: str) -> Iterator[Entry]:
        with self._explained("list", folder), suppress(FileNotFoundError), os.scandir(self._path(folder)) as entries:
            for entry in entries:
                key = f"{folder}/{entry.name}"
                if entry.is_dir(follow_symlinks=False):
                    yield from self.list(key)
                    continue
                try:
                    status = entry.stat()
                except FileNotFoundError:
                    continue
                yield Entry(key, status.st_size, status.st_mtime)

    def read(self, key: str) -> Iterator[bytes]:
        with self._explained("read", key):
            try:
                with open(self._path(key), "rb", buffering=0) as file:
                    while chunk := file.read(_CHUNK_SIZE):
                        yield chunk
            except FileNotFoundError:
                raise Missing(f"{self._path(key)} does not exist") from None

    def write(self, key: str, chunks: Iterable[bytes], size: int) -> None:
        target, upload = self._path(key), self._path(f"{UPLOADS}/{secrets.token_hex(16)}")
        with self._explained("write", key):
            with self._lock:
                self._make(os.path.dirname(upload))
                self._make(os.path.dirname(target))
            try:
                with open(upload, "xb") as file:
                    file.writelines(chunks)
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(upload, target)
            except BaseException:
                with suppress(OSError):
                    os.unlink(upload)
                raise
        self._changed(target)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with self._explained("delete", key), suppress(FileNotFoundError):
                os.unlink(self._path(key))
                self._changed(self._path(key))

    def sync(self) -> None:
        """Files are synced as they are written; their folders here, once for all of them."""
        with self._lock, self._explained("sync", ""):
            for folder in self._unsynced:
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
            self._unsynced.clear()

    def _path(self, key: str) -> str:
        return os.path.join(self.location, key)

    def _changed(self, path: str) -> None:
        with self._lock:
            self._unsynced.add(os.path.dirname(path))

    def _make(self, folder: str) -> None:
        if folder not in self._made and not os.path.isdir(folder):
            self._make(os.path.dirname(folder))
            with suppress(FileExistsError):
                # Images may be private, so a new store is closed to other users.
                os.mkdir(folder, 0o750 if folder == self.location else 0o777)
            self._unsynced.add(os.path.dirname(folder))
        self._made.add(folder)

    @contextmanager
    def _explained(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot {verb} {self._path(key)}: {error.strerror or error}") from error
