"""Matches images against matchImages as the kubelet does, and refuses patterns that no image can match."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from ..._base import values
from ..._base.errors import InvalidInput
from ..._base.image_patterns import matches, split

_HUB = "docker.io"
_HOST = r"[A-Za-z0-9*-]+(?:\.[A-Za-z0-9*-]+)*|\[[0-9A-Fa-f:]+\]"
_PATH_PREFIX = r"(?:[a-z0-9][a-z0-9._-]*/)*(?:[a-z0-9][a-z0-9._-]*)?"
# Each entry has a mistake's pattern, its replacement and the reason. Later entries see the text already fixed.
_MISTAKES = (
    (r"\s+", "", "an image has no white space"),
    (r"^[A-Za-z][A-Za-z0-9+.-]*://+(?:([^/]*)/v[12]/?$)?", r"\1", "an image has no scheme"),
    (r"^([^/]*/[^:@]*)[:@].*", r"\1", "images are matched without their tag and digest"),
    (r"^([^/]*/[^*?\[]*)[*?\[].*", r"\1", "the path is a plain prefix, with no wildcards"),
    (r"^\.(?!\*)", "*.", "a subdomain needs a *"),
    (r"\?|\[[^\]:]*\]", "*", "* is the only wildcard"),
    (r"^([^/]*)\.(?=$|[:/])", r"\1", "an image's host has no final dot"),
    (r"//+", "/", "a path has no empty part"),
    (r"/.*[A-Z].*", lambda found: found[0].lower(), "an image's path is in lower case"),
    (r"^index\.docker\.io(?:/v1/?$)?(?=$|/)", _HUB, f"the kubelet calls Docker Hub {_HUB}"),
)


def read_pattern(value: object) -> str:
    written = meant = values.verbatim(value)
    if re.match(r"(?:[^/]*//)?[^/]*@", written):
        raise InvalidInput("a pattern has an @ before its path; give the registry alone, with no login or digest")
    reasons = []
    for mistake, fix, reason in _MISTAKES:
        meant, found = re.subn(mistake, fix, meant)
        reasons += [reason] if found else []
    labels, port, path = split(meant)
    host = ".".join(labels)
    if (port or meant.startswith(f"{host}:")) and not re.fullmatch("[0-9]+", port):
        raise InvalidInput(
            f"{written!r} can never match: what follows the host's colon must be the port's number, as in {host}:5000"
        )
    if host and not (port or _can_be_registry(host)):
        reasons.append(f"a name without a dot or a port is read as an image on {_HUB}")
        meant = repository_of(meant).partition("*")[0]
        path = split(meant)[2]
    if not re.fullmatch(_HOST, host) or not re.fullmatch(_PATH_PREFIX, path):
        raise InvalidInput(f"{written!r} can never match: give one HOST[:PORT][/PATH], as in *.example.com:5000/team")
    if reasons:
        meant = meant if path else meant.rstrip("/")
        raise InvalidInput(f"{written!r} can never match: {', and '.join(reasons)}; did you mean {meant}?")
    return written


def repository_of(image: str) -> str:
    """Returns the image's full name without tag and digest, which the kubelet matches and sends to a provider."""
    name = re.sub(r":[^:/]*$", "", image.partition("@")[0])
    host, slash, path = name.partition("/")
    if not (slash and (host == "localhost" or re.search("[.:A-Z]", host))):
        host, path = _HUB, name
    if host in (_HUB, f"index.{_HUB}"):
        return f"{_HUB}/{path}" if "/" in path else f"{_HUB}/library/{path}"
    return name


def serves(provider: Mapping[str, Any], image: str) -> bool:
    return any(matches(str(pattern), repository_of(image)) for pattern in provider.get("matchImages") or ())


def _can_be_registry(host: str) -> bool:
    return bool(re.search("[.:A-Z]", host)) or fnmatchcase("localhost", host)
