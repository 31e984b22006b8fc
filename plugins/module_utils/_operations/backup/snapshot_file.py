"""The file that carries the encrypted snapshot between hosts, in Ansible's temporary folders."""

from __future__ import annotations

import glob
import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from ..._host.files import writing

NAME = "boatyard-snapshot"
_ABANDONED_SECONDS = 6 * 3600


def write(path: str, chunks: Iterable[bytes]) -> tuple[str, int]:
    """Writes the file, and returns its digest and size."""
    remove_abandoned(path)
    hasher = hashlib.sha256()
    with writing(path), open(path, "wb") as stream:
        # The login user must be able to fetch it, and it is encrypted.
        os.fchmod(stream.fileno(), 0o644)
        for chunk in chunks:
            hasher.update(chunk)
            stream.write(chunk)
        return f"sha256:{hasher.hexdigest()}", stream.tell()


def remove_abandoned(path: str) -> None:
    """Removes the snapshot files of killed runs, because Ansible never clears their temporary folders."""
    for other in glob.glob(f"{glob.escape(os.path.dirname(os.path.dirname(path)))}/ansible-*/{NAME}"):
        with suppress(OSError):
            if time.time() - os.lstat(other).st_mtime > _ABANDONED_SECONDS:
                os.unlink(other)
