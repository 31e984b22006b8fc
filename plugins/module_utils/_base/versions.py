"""Release numbers."""

from __future__ import annotations

import re
from typing import NamedTuple

from .errors import InvalidInput
from .values import text

OLDEST_KUBERNETES = (1, 31)


class Version(NamedTuple):
    major: int
    minor: int
    patch: int
    suffix: str = ""

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}{self.suffix}"

    @property
    def series(self) -> tuple[int, int]:
        return self.major, self.minor

    def order(self) -> tuple[int, int, int, bool, str]:
        """Returns a key by which a pre-release comes before its release."""
        return self.major, self.minor, self.patch, not self.suffix.startswith("-"), self.suffix


def version(value: object) -> Version:
    match = re.fullmatch(r"[vV]?([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})([-+][0-9A-Za-z.+-]+)?", text(value))
    if not match:
        raise InvalidInput(f"{value!r} is not a version; give all three numbers, as in 1.34.3")
    return Version(int(match[1]), int(match[2]), int(match[3]), match[4] or "")


def at_least(value: object, oldest: tuple[int, int]) -> Version:
    parsed = version(value)
    if parsed.series < oldest:
        raise InvalidInput(f"{parsed} is too old; use {oldest[0]}.{oldest[1]} or newer")
    return parsed


def kubernetes_version(value: object) -> Version:
    return at_least(value, OLDEST_KUBERNETES)
