"""Registry logins, and the kubelet's rules for which of a pull secret's logins apply to an image."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..._base.image_patterns import login_pattern, matches
from ..._oci.reference import DOCKER_HUB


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
                # This raises for half of a surrogate pair, which JSON allows but no request can carry.
                f"{username}{password}{identity_token}".encode()
                logins.append((key, Credential(str(username), str(password), str(identity_token))))
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is not a Docker configuration") from None
    return logins


def credentials_for(repository: str, logins: Iterable[Login]) -> list[Credential]:
    """Returns every login whose key matches the repository, the most specific first."""
    by_pattern = sorted(((login_pattern(key), found) for key, found in logins), key=lambda pair: pair[0], reverse=True)
    matching = [credential for pattern, credential in by_pattern if matches(pattern, repository)]
    if not matching and repository.startswith(f"{DOCKER_HUB}/"):
        return [credential for pattern, credential in by_pattern if pattern == "index.docker.io"]
    return matching
