"""When each name of a store last had a good run, and whether that is too long ago."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from .store.record import COMPLETED, Record, UnreadableRecord, seconds_of


def last_successes(newest_first: Sequence[Record]) -> dict[str, str | None]:
    found: dict[str, str | None] = dict.fromkeys(sorted({record.name for record in newest_first}))
    found.update({record.name: record.last_run_at for record in reversed(newest_first) if record.progress == COMPLETED})
    return found


def stale_series(newest_first: Sequence[Record], max_age: float, now: float) -> list[str]:
    """One line for each series without a good run in the last `max_age` seconds."""
    good = {record.series: record for record in reversed(newest_first) if record.progress == COMPLETED}
    lines = []
    for name, is_backup in sorted({record.series for record in newest_first}):
        subject = f"the {'backup' if is_backup else 'export'} {name}"
        if (record := good.get((name, is_backup))) is None:
            lines.append(f"{subject} has had no good run")
            continue
        age = now - _seconds(record)
        if age > max_age:
            lines.append(f"{subject} last had a good run at {record.last_run_at}, {timedelta(seconds=int(age))} ago")
        elif -age > max_age:
            lines.append(f"{subject} is dated {record.last_run_at}, in the future; check the clocks")
    return lines


def _seconds(record: Record) -> float:
    try:
        return seconds_of(record.last_run_at)
    except (ValueError, TypeError) as error:
        raise UnreadableRecord(f"the record of export {record.id} is damaged: {error}") from error
