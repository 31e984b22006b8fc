"""Reads the raw values of an etcd, ours or the user's, and discards their history."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from . import alarms, space
from .client import Etcd, EtcdError

# A value may have 1.5 MiB, and a page is in memory at once.
_PAGE = 50


@dataclass(frozen=True)
class KeySpace:
    """Any member of the cluster may answer."""

    members: Sequence[Etcd]

    def values(self, folder: str) -> Iterator[tuple[str, bytes]]:
        """Yields each key below the folder, with its value. Each page is of the present, so none can be compacted."""
        # The character 0 follows the slash.
        start, end = f"{folder}/", _encoded(f"{folder}0")
        while True:
            page = self._ask("kv/range", {"key": _encoded(start), "range_end": end, "limit": _PAGE})
            for pair in page.get("kvs", []):
                key = base64.b64decode(pair["key"]).decode()
                start = f"{key}\0"
                yield key, base64.b64decode(pair.get("value", ""))
            if not page.get("more"):
                return

    def value(self, key: str) -> bytes | None:
        found = self._ask("kv/range", {"key": _encoded(key)}).get("kvs")
        return base64.b64decode(found[0].get("value", "")) if found else None

    def room(self) -> int | None:
        """Returns how many more bytes the fullest member takes, or None if none tells its quota."""
        found = []
        for member in self.members:
            with suppress(EtcdError):
                usage, is_full = space.usage_of(member), alarms.NOSPACE in alarms.in_status(member.status())
                found += [0] if is_full else [usage.quota - usage.in_use] if usage.quota else []
        return min(found, default=None)

    def compact(self) -> None:
        revision = self._ask("kv/range", {"key": _encoded("/"), "count_only": True})["header"]["revision"]
        try:
            self._ask("kv/compaction", {"revision": revision})
        except EtcdError as error:
            if "has been compacted" not in str(error):
                raise

    def _ask(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        failures = []
        for member in self.members:
            try:
                return member.ask(path, body)
            except EtcdError as error:
                failures.append(str(error))
        raise EtcdError("; ".join(failures))


def _encoded(key: str) -> str:
    return base64.b64encode(key.encode()).decode()
