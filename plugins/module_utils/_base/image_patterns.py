"""The kubelet's rules for matching an image, shared by pull secrets and credential providers."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase


def matches(pattern: str, repository: str) -> bool:
    """Globs apply to each label of the host, ports must be equal, and the path is a plain string prefix."""
    globs, pattern_port, prefix = split(pattern)
    labels, port, path = split(repository)
    return (
        port == pattern_port
        and len(labels) == len(globs)
        and path.startswith(prefix)
        and all(label == glob or fnmatchcase(label, glob) for label, glob in zip(labels, globs))
    )


def login_pattern(key: str) -> str:
    """Returns the pattern for a pull secret's key. The kubelet does not normalize matchImages in this way."""
    host, _, path = re.sub(r"^https?://", "", key).partition("/")
    path = re.sub(r"^v[12]/", "", path)
    return f"{host}/{path}" if path else host


def split(name: str) -> tuple[list[str], str, str]:
    """Returns the host's labels, the port and the path."""
    address, _, path = name.partition("/")
    host, colon, port = address.rpartition(":")
    if not colon or "]" in port:
        host, port = address, ""
    return host.split("."), port, path
