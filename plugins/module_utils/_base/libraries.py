"""Python libraries that may be absent from the host that runs a module."""

from __future__ import annotations

import importlib.util
import socket
import sys

from .errors import Failure

SYSTEM_PYTHON = "/usr/bin/python3"


class MissingPyYaml(Exception):
    """This is not a Failure, so that callers do not blame the file and the module can install the library."""

    def __str__(self) -> str:
        return f"{sys.executable} lacks PyYAML: install it (the package python3-yaml or python3-pyyaml), or give JSON"


def has_cryptography() -> bool:
    return importlib.util.find_spec("cryptography") is not None


def require_cryptography() -> None:
    if not has_cryptography():
        raise Failure(f"install the package python3-cryptography (3.4 or newer) on this host, for {sys.executable}")


def require(*libraries: str) -> None:
    missing = [library for library in libraries if importlib.util.find_spec(library) is None]
    if missing:
        raise Failure(
            f"Python lacks {' and '.join(missing)} on {socket.gethostname()}: "
            f"run `{sys.executable} -m pip install {' '.join(missing)}` there"
        )
