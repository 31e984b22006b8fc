"""Placeholders for the values that only the machine knows. Its first boot fills them in."""

from __future__ import annotations

import re
from typing import NamedTuple


class Placeholders(NamedTuple):
    mark: str

    @classmethod
    def apart_from(cls, text: str) -> Placeholders:
        """Chooses a mark that does not occur in `text`, so that nothing that the user wrote is replaced."""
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
