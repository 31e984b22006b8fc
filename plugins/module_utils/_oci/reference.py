"""Image references, with the grammar and the defaults of container runtimes."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass
from functools import lru_cache

from .._base.errors import InvalidInput
from .digests import is_digest

DOCKER_HUB = "docker.io"
MAX_PATH_LENGTH = 255

_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?"
_HOST = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*|\[(?P<ipv6>[0-9a-fA-F:]+)\])(?::(?P<port>[0-9]{{1,5}}))?")
_COMPONENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_PATH = re.compile(rf"{_COMPONENT}(?:/{_COMPONENT})*")
_TAG = re.compile(r"[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127}")
_BARE_ID = re.compile(r"(?:sha256:)?[0-9a-f]{64}")


@dataclass(frozen=True)
class Reference:
    """A fully qualified reference with a tag, a digest or both. If it has both, the digest identifies the image."""

    host: str
    path: str
    tag: str | None = None
    digest: str | None = None

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    def __str__(self) -> str:
        return self.repository + (f":{self.tag}" if self.tag else "") + (f"@{self.digest}" if self.digest else "")


def is_host(text: str) -> bool:
    match = _HOST.fullmatch(text)
    if match and match["ipv6"]:
        try:
            ipaddress.IPv6Address(match["ipv6"])
        except ValueError:
            return False
    return match is not None and int(match["port"] or 0) < 2**16


def is_path(text: str) -> bool:
    return len(text) <= MAX_PATH_LENGTH and _PATH.fullmatch(text) is not None


def split_reference(text: str) -> tuple[str, str | None, str | None]:
    """Returns the name as written, the tag and the digest, without validating them."""
    rest, at, digest = text.partition("@")
    name, colon, tag = rest.rpartition(":")
    if not colon or "/" in tag:
        return rest, None, digest if at else None
    return name, tag, digest if at else None


# The result is cached because the records of a store name the same images many times.
@lru_cache(maxsize=4096)
def parse_reference(text: str) -> Reference:
    def refused(reason: str) -> InvalidInput:
        return InvalidInput(f"{text!r} is not an image reference: {reason}")

    if "://" in text:
        raise refused("leave out the scheme")
    if _BARE_ID.fullmatch(text):
        raise refused("it is an image ID, which no registry can look up")
    name, tag, digest = split_reference(text)
    if digest is not None and not is_digest(digest):
        raise refused("a digest is sha256: and 64, or sha512: and 128, lower-case hexadecimal digits")
    if tag is not None and not _TAG.fullmatch(tag):
        raise refused("a tag is 1 to 128 letters, digits, '_', '.' and '-', and starts with neither of the last two")
    host, path = _split_host(name)
    if not is_host(host):
        raise refused(f"{host!r} is not a host with an optional port")
    if not is_path(path):
        raise refused(f"a repository is at most {MAX_PATH_LENGTH} lower-case letters and digits, joined by . _ - or /")
    return Reference(host, path, tag or (None if digest else "latest"), digest)


def _split_host(name: str) -> tuple[str, str]:
    host, slash, path = name.partition("/")
    if not slash or not (host == "localhost" or "." in host or ":" in host or host != host.lower()):
        host, path = DOCKER_HUB, name
    if host == "index.docker.io":
        host = DOCKER_HUB
    if host == DOCKER_HUB and "/" not in path:
        path = f"library/{path}"
    return host, path
