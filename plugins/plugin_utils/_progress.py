"""Prints the line that a running module keeps in a file; a module's own output arrives only when it ends."""

from __future__ import annotations

import copy
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

# The pauses are in seconds. A task that ends within the first one is never polled.
_FIRST_PAUSE = 3.0
_LONGEST_PAUSE = 30.0
_GROWTH = 1.25
_LONGEST_LINE = 200


@contextmanager
def printing_progress(connection: Any) -> Iterator[str]:
    """Yields the path, on the connection's host, to which the module is to write."""
    # Ansible's own folder will not do: it does not exist under pipelining, and is closed to another user.
    path = f"/tmp/boatyard-progress-{secrets.token_hex(16)}"
    ended = threading.Event()
    # The watcher needs a copy, because a connection keeps the state of its one running command.
    twin = copy.copy(connection)
    twin.become = None

    def watch() -> None:
        pause = _FIRST_PAUSE
        while not ended.wait(pause):
            line = _read(twin, path)
            if line and not ended.is_set():
                Display().display(f"progress: {line}")
            pause = min(pause * _GROWTH, _LONGEST_PAUSE)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield path
    finally:
        ended.set()
        watcher.join(_FIRST_PAUSE)


def _read(connection: Any, path: str) -> str:
    """Returns the file's last line, or "" if it cannot be read, which must not disturb the task."""
    try:
        if connection.transport == "local":
            content = Path(path).read_bytes()
        else:
            content = connection.exec_command(f"cat {path}", sudoable=False)[1]
    except (OSError, AnsibleError):
        return ""
    last_line = content.decode(errors="replace").strip().rpartition("\n")[2]
    return "".join(filter(str.isprintable, last_line[:_LONGEST_LINE]))
