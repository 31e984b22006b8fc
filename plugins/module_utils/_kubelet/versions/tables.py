"""Which flags and feature gates a release has."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Callable, Mapping

from ..._base.errors import suggestion
from ..._base.versions import OLDEST_KUBERNETES, Version
from . import announced, measured

MINORS = range(OLDEST_KUBERNETES[1], announced.NEWEST + 1)


def covers(version: Version) -> bool:
    return version.major == 1 and version.minor in MINORS


@functools.cache
def flags(minor: int) -> Mapping[str, str]:
    """Returns each flag with its type: bool, int, duration, or an empty string for any other."""
    return _release(measured.FLAGS, announced.FLAGS, minor)


@functools.cache
def gates(minor: int) -> Mapping[str, str]:
    """Returns each gate with the value that it is locked to: true, false, or an empty string if it is not locked."""
    return _release(measured.GATES, announced.GATES, minor)


def unknown_flag(name: str, version: Version) -> str:
    """Returns a message if the release lacks the flag."""
    return _why_unknown(name, "kubelet flag", flags, version)


def unknown_gates(given: Mapping[str, bool], version: Version) -> list[str]:
    """Returns a message for each gate that the release lacks or has locked to the other value.

    All programs of a release share its gates, so this serves not only the kubelet.
    """
    problems = []
    for name, value in sorted(given.items()):
        locked = gates(version.minor).get(name) if covers(version) else ""
        if locked and locked != str(value).lower():
            problems.append(f"{name} is locked to {locked} in Kubernetes 1.{version.minor}; remove it")
        elif not _backported(name, version):
            problems.append(_why_unknown(name, "feature gate", gates, version))
    return [problem for problem in problems if problem]


def _backported(name: str, version: Version) -> bool:
    since = announced.BACKPORTED.get(name)
    return since is not None and version.series == since[:2] and version.patch >= since[2]


def _release(spans: Mapping[tuple[int, int], str], changes: Mapping[int, str], minor: int) -> dict[str, str]:
    base = min(minor, measured.NEWEST)
    texts = [text for (first, last), text in spans.items() if first <= base <= last]
    texts += [changes[later] for later in range(base + 1, minor + 1)]
    found: dict[str, str] = {}
    for word in " ".join(texts).split():
        name, _, detail = word.lstrip("+-").partition("=")
        if word.startswith("-"):
            del found[name]
        else:
            found[name] = detail
    return dict(sorted(found.items()))


def _why_unknown(name: str, noun: str, table: Callable[[int], Mapping[str, str]], version: Version) -> str:
    if not covers(version) or name in table(version.minor):
        return ""
    known, lacking = table(version.minor), f"{name} is not a {noun} in Kubernetes 1.{version.minor}"
    having = [minor for minor in MINORS if name in table(minor)]
    if later := [minor for minor in having if minor > version.minor]:
        return f"{lacking}; it needs 1.{later[0]}"
    if having:
        # The announced lists may be late with a removal.
        when = "in" if having[-1] < measured.NEWEST else "by"
        return f"{lacking}: it was removed {when} 1.{having[-1] + 1}; remove it"
    if version.minor > measured.NEWEST:
        # The name may be real and missing from the lists, so only an obvious typo is refused.
        known = {other: "" for other in known if _is_typo(name.lower(), other.lower())}
        if not known:
            return ""
    return lacking + (suggestion(name, known) or "; remove it")


def _is_typo(written: str, meant: str) -> bool:
    if abs(len(written) - len(meant)) > 1 or len(meant) < 6:
        return False
    shared = sum(block.size for block in difflib.SequenceMatcher(None, written, meant).get_matching_blocks())
    return max(len(written), len(meant)) - shared <= 1
