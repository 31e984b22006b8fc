"""Reads an archive: a tar of a store's files, after a header. docs/reference/formats.md states the format."""

from __future__ import annotations

import json
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..._base.errors import Failure, some
from ..._oci.digests import digest_of
from ..record import EXPORT_ID, decode
from ..store import blob_key, parse_confirmation, record_key
from .parts import JoinedParts, checked_parts
from .selection import Export, Source

FORMAT = 1
HEADER = "boatyard-archive.json"
MAX_FILES = 200_000
# The header and the records are held in memory, and may be this large together.
MAX_RECORD_BYTES = 64 * 2**20


class Member(NamedTuple):
    start: int
    size: int


def encode_header(exports: Sequence[Export], since: Sequence[str], files: int) -> bytes:
    """`files` counts the members after the header."""
    records = {export.record.id: digest_of(export.content) for export in exports}
    return json.dumps({"format": FORMAT, "exports": records, "since": sorted(since), "files": files}).encode() + b"\n"


def starts_an_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER) + 1) == f"{HEADER}\0".encode()


class Archive:
    """Opening it checks every part, and that no member is lacking."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.parts = checked_parts(path)
        if not starts_an_archive(self.parts[0]):
            raise Failure(
                f"{self.parts[0]} is not an archive of image_copy; if it was compressed, unpack it, "
                "and give one of docker save to `archives` of image_export"
            )
        self._file = JoinedParts(self.parts)
        try:
            self.members = self._list_members()
            self.header = self._whole(HEADER)
            self._records, self.since = self._decode_header()
        except (tarfile.TarError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise self._damaged(f"it lacks {error}" if isinstance(error, KeyError) else str(error)) from error

    def read(self, key: str) -> Iterator[bytes]:
        return self._file.chunks(*self.members[key])

    def source(self) -> Source:
        confirmations = {found.export_id: found for found in filter(None, map(parse_confirmation, self.members))}
        exports = []
        for export_id, digest in self._records.items():
            content = self._whole(record_key(export_id))
            if digest_of(content) != digest:
                raise self._damaged(f"the record of export {export_id} does not match its digest")
            exports.append(Export(decode(content, export_id), content, confirmations.get(export_id)))
        needed = {digest: blob_key(digest) for export in exports for digest in export.record.blobs}
        sizes = {digest: self.members[key].size for digest, key in needed.items() if key in self.members}
        return Source(str(self.path), exports, sizes, self.read)

    def check_difference(self, source: Source, location: str, stored: Mapping[str, int]) -> None:
        """Raises unless the store at `location` has each blob that the archive leaves out."""
        left_out = {digest: size for digest, size in source.needed.items() if digest not in source.blob_sizes}
        lacking = sorted(digest for digest, size in left_out.items() if stored.get(digest) != size)
        if lacking and self.since:
            raise Failure(
                f"{self.path} is the difference from export {some(self.since)}, of which {location} lacks "
                f"{some(lacking, 3)}; import that export first, or write an archive without since"
            )

    def _list_members(self) -> dict[str, Member]:
        members = {}
        file: Any = self._file
        with tarfile.open(fileobj=file, mode="r:") as tar:
            for count, member in enumerate(tar):
                if count > MAX_FILES:
                    raise ValueError(f"it has more than {MAX_FILES} files")
                if not member.isreg() or member.issparse() or member.size < 0:
                    raise ValueError(f"{member.name[:200]!r} is not a plain file")
                members[member.name] = Member(member.offset_data, member.size)
        held = (member.size for key, member in members.items() if key == HEADER or key.startswith("exports/"))
        if sum(held) > MAX_RECORD_BYTES:
            raise ValueError("its records are larger than 64 MiB")
        return members

    def _decode_header(self) -> tuple[dict[str, str], list[str]]:
        header = json.loads(self.header)
        if header["format"] != FORMAT:
            raise Failure(
                f"{self.path} has format {header['format']}, and this version reads {FORMAT}: upgrade boatyard.kube"
            )
        records, since = dict(header["exports"]), list(header["since"])
        if not records or not all(map(EXPORT_ID.fullmatch, [*records, *since])):
            raise ValueError("its header is malformed")
        if header["files"] != len(self.members) - 1:
            raise ValueError(f"it ends after {len(self.members) - 1} of {header['files']} files")
        if lacking := [key for key in map(record_key, records) if key not in self.members]:
            raise KeyError(lacking[0])
        return records, since

    def _whole(self, key: str) -> bytes:
        return b"".join(self.read(key))

    def _damaged(self, cause: str) -> Failure:
        what = f"{self.path} is damaged or cut short ({cause})"
        if self.parts == [self.path]:
            return Failure(f"{what}; carry it over again")
        return Failure(f"{what}; its checksum file may be cut too, as it lists no part after {self.parts[-1].name}")
