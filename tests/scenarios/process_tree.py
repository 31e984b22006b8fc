"""Ends a run together with its workers, which Ansible puts in sessions of their own."""

import os
import signal
from contextlib import suppress
from pathlib import Path


def kill_tree(pid):
    with suppress(OSError):
        # Stopped first, so that it starts no more children.
        os.kill(pid, signal.SIGSTOP)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                kill_tree(int(child))
        os.kill(pid, signal.SIGKILL)
