"""Tells whether this host has the cryptography package."""

from __future__ import annotations

import importlib.util
import sys

from .._base.errors import Failure


def is_available() -> bool:
    return importlib.util.find_spec("cryptography") is not None


def require() -> None:
    if not is_available():
        raise Failure(f"install the package python3-cryptography (3.4 or newer) on this host, for {sys.executable}")
