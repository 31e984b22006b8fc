"""Registry logins, and the kubelet's rules for which of a pull secret's logins apply to an image."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ..reference import DOCKER_HUB


@dataclass(frozen=True)
class Credential:
    username: str
    password: str = field(repr=False)
    identity_token: str = field(default="", repr=False)

    @property
    def basic(self) -> str:
        return "Basic " + base64.b64encode(f"{self.username}:{self.password}".encode()).decode()


Login = tuple[str, Credential]


def parse_docker_config(content: bytes) -> list[Login]:
    """Reads a .dockerconfigjson or a .dockercfg. The ValueError of a malformed one quotes nothing from it."""
    try:
        document = json.loads(content)
        logins = []
        for key, entry in document.get("auths", document).items():
            username, password = entry.get("username") or "", entry.get("password") or ""
            if entry.get("auth"):
                username, password = base64.b64decode(entry["auth"] + "==").decode().split(":", 1)
            identity_token = entry.get("identitytoken") or ""
            if username or password or identity_token:
                logins.append((key, Credential(str(username), str(password), str(identity_token))))
    except (ValueError, TypeError, AttributeError):
        raise ValueError("it is not a Docker configuration") from None
    return logins


def credentials_for(repository: str, logins: Iterable[Login]) -> list[Credential]:
    """Every login whose key matches, the most specific first."""
    by_pattern = sorted(((_pattern(key), found) for key, found in logins), key=lambda pair: pair[0], reverse=True)
    matching = [credential for pattern, credential in by_pattern if matches(pattern, repository)]
    if not matching and repository.startswith(f"{DOCKER_HUB}/"):
        return [credential for pattern, credential in by_pattern if pattern == "index.docker.io"]
    return matching


def matches(pattern: str, repository: str) -> bool:
    """Globs apply to each label of the host, ports must be equal, and the path is a plain string prefix."""
    globs, pattern_port, prefix = _split(pattern)
    labels, port, path = _split(repository)
    return (
        port == pattern_port
        and len(labels) == len(globs)
        and path.startswith(prefix)
        and all(label == glob or fnmatchcase(label, glob) for label, glob in zip(labels, globs))
    )


def _pattern(key: str) -> str:
    host, _, path = re.sub(r"^https?://", "", key).partition("/")
    path = re.sub(r"^v[12]/", "", path)
    return f"{host}/{path}" if path else host


def _split(name: str) -> tuple[list[str], str, str]:
    address, _, path = name.partition("/")
    host, colon, port = address.rpartition(":")
    if not colon or "]" in port:
        host, port = address, ""
    return host.split("."), port, path
