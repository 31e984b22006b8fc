"""How much an export or a restore does at once."""

from __future__ import annotations

from .._base.errors import InvalidInput

MAX_CONCURRENT_JOBS = 100
_TRANSFERS_PER_JOB = 3
_MAX_TRANSFERS = 100


def check_jobs(jobs: int | None) -> None:
    if not 1 <= (jobs or 0) <= MAX_CONCURRENT_JOBS:
        raise InvalidInput(f"max_concurrent_jobs: {jobs} is not between 1 and {MAX_CONCURRENT_JOBS}")


def transfers_for(jobs: int) -> int:
    return min(jobs * _TRANSFERS_PER_JOB, _MAX_TRANSFERS)
