"""Parses WWW-Authenticate headers."""

from __future__ import annotations

import re
from dataclasses import dataclass

_WORD_OR_PARAMETER = re.compile(r'([\w.~+/-]+)(?:\s*(=)\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')


@dataclass(frozen=True)
class Challenge:
    scheme: str
    realm: str = ""
    service: str = ""
    scopes: frozenset[str] = frozenset()


def parse_challenge(header: str) -> Challenge | None:
    """Returns the Bearer challenge if the header offers one, else the Basic one, else None."""
    offered: dict[str, dict[str, str]] = {}
    parameters: dict[str, str] = {}
    for word, equals, quoted, bare in _WORD_OR_PARAMETER.findall(header):
        if equals:
            parameters[word.lower()] = re.sub(r"\\(.)", r"\1", quoted) or bare
        else:
            parameters = offered.setdefault(word.lower(), {})
    bearer = offered.get("bearer", {})
    if bearer.get("realm"):
        return Challenge(
            "bearer", bearer["realm"], bearer.get("service", ""), frozenset(bearer.get("scope", "").split())
        )
    return Challenge("basic") if "basic" in offered else None
