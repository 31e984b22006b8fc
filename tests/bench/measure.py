"""Times two sides of a comparison in turn, and says how they stand to the target."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
MIB = 2**20
# The target for the peak memory of any module.
MOST_MIB = 300


@dataclass(frozen=True)
class Side:
    run: Callable[[], object]
    # Not timed.
    before: Callable[[], object] = lambda: None
    after: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Row:
    work: str
    beside: str
    ours: list[float]
    theirs: list[float] = field(default_factory=list)
    # The most that ours may be: as a multiple of theirs, or by itself where there is no other side.
    limit: float | None = None
    unit: str = "s"

    @property
    def figure(self) -> float:
        return statistics.median(self.ours) / (statistics.median(self.theirs) if self.theirs else 1)

    @property
    def met(self) -> bool | None:
        return None if self.limit is None else self.figure <= self.limit


def timed(side: Side) -> float:
    side.before()
    started = time.monotonic()
    side.run()
    elapsed = time.monotonic() - started
    side.after()
    return round(elapsed, 3)


def compare(work: str, beside: str, ours: Side, theirs: Side, limit: float | None) -> Row:
    pairs = [(timed(ours), timed(theirs)) for _ in range(ROUNDS)]
    return Row(work, beside, [pair[0] for pair in pairs], [pair[1] for pair in pairs], limit)
