"""What only the machine knows. The plan has a mark in its place, which the machine fills in."""

from __future__ import annotations

import re
from typing import NamedTuple


class Placeholders(NamedTuple):
    mark: str

    @classmethod
    def apart_from(cls, text: str) -> Placeholders:
        """With a mark that is nowhere in `text`, so that no word of the user's is ever replaced."""
        longest = max(map(len, re.findall("@+", text)), default=0)
        return cls("@" * max(longest + 1, 2))

    def of(self, name: str) -> str:
        return f"{self.mark}{name}{self.mark}"

    def address(self, family: int) -> str:
        # The colon is how the planners tell the families apart.
        return self.of("ip4" if family == 4 else "ip:6")

    @property
    def name(self) -> str:
        return self.of("name")

    @property
    def link(self) -> str:
        return self.of("link")

    @property
    def resolver(self) -> str:
        return self.of("resolver")
