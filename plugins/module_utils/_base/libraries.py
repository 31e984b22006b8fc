"""Python libraries that may be absent from the host that runs a module."""

from __future__ import annotations

import importlib.util
import socket
import sys

from .errors import Failure


def require(*libraries: str) -> None:
    missing = [library for library in libraries if importlib.util.find_spec(library) is None]
    if missing:
        raise Failure(
            f"Python lacks {' and '.join(missing)} on {socket.gethostname()}: "
            f"run `{sys.executable} -m pip install {' '.join(missing)}` there"
        )
