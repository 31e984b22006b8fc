"""Keeps one line about a running task in a file, from which the action plugin prints it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_PAUSE = 1.0
_WIDTH = 120


@contextmanager
def progress_in(path: str | None, describe: Callable[[], str]) -> Iterator[None]:
    """Anyone may read the file, so the line must hold no names. Work that ends within a second writes no file."""
    ended = threading.Event()

    def keep_writing(path: str) -> None:
        if ended.wait(_PAUSE):
            return
        # A full disk must not stop the work. Mode "x" follows no link, and replaces no one's file.
        with suppress(OSError), open(path, "xb", buffering=0) as file:
            try:
                # The controller reads as the login user, and the module may run as another.
                os.fchmod(file.fileno(), 0o644)
                while not ended.is_set():
                    os.pwrite(file.fileno(), f"{describe():{_WIDTH}}\n".encode(), 0)
                    ended.wait(_PAUSE)
            finally:
                os.unlink(path)

    if not path:
        yield
        return
    writer = threading.Thread(target=keep_writing, args=(path,), daemon=True)
    writer.start()
    try:
        yield
    finally:
        ended.set()
        writer.join()
