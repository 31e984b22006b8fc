"""An image store on any backend: its layout, and the order of writes that keeps it consistent.

docs/reference/formats.md states the layout, and the formats of pins and confirmations.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from .._base.errors import Warn
from .._oci.digests import algorithm_of, digest_of, is_digest, verified
from .._oci.errors import StoreError
from .backend import Backend, read_whole, write_whole
from .index import derive_index, fingerprint, fingerprint_in
from .lock import LOCKS, Lock, LockLost, LockTimes
from .record import EXPORT_ID, ImageDecoder, Record, UnreadableRecord, decode, encode, new_id, timestamp

PIN_FORMAT = 1
PINS = "pins"
_PIN_KEY = re.compile(rf"{PINS}/[0-9a-f]{{64}}\.json")
CONFIRMATIONS = "confirmations/v1"
_CONFIRMATION_KEY = re.compile(rf"{CONFIRMATIONS}/({EXPORT_ID.pattern})_({EXPORT_ID.pattern})_([0-9]{{1,11}})")
BLOBS = "blobs"
EXPORTS = "exports"
INDEX = "index.json"
LAYOUT = "oci-layout"
LAYOUT_CONTENT = b'{"imageLayoutVersion":"1.0.0"}\n'

OnUnreadable = Callable[[str], None]


class UnreadablePin(StoreError):
    """An unreadable pin may protect any export, so none may be removed."""


def pin_key(owner: str) -> str:
    return f"{PINS}/{hashlib.sha256(owner.encode()).hexdigest()}.json"


def encode_pin(owner: str, export_id: str) -> bytes:
    """A pin protects one export from every prune, on behalf of an owner."""
    return json.dumps({"format": PIN_FORMAT, "owner": owner, "export": export_id}).encode() + b"\n"


def decode_pin(content: bytes, key: str) -> tuple[str, str]:
    """Returns the owner and the export's id."""
    try:
        document = json.loads(content)
        if document["format"] != PIN_FORMAT:
            raise UnreadablePin(
                f"the pin {key} has format {document['format']}, and this version reads {PIN_FORMAT}: "
                "upgrade boatyard.kube"
            )
        if pin_key(document["owner"]) != key or not EXPORT_ID.fullmatch(document["export"]):
            raise ValueError("its owner or its export is malformed")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        remedy = "release its owner's pin or delete it, knowing that a prune may then remove its export"
        raise UnreadablePin(f"the pin {key} is damaged ({cause}); {remedy}") from error
    return document["owner"], document["export"]


class Confirmation(NamedTuple):
    """Notes that a later run found the same images as an export.

    It is an empty file with all data in its name, so one listing reads them all and a full disk has room for it.
    """

    export_id: str
    # This is the id that the run would have given to a new export. It orders the runs even if the clock goes back.
    run_id: str
    # The seconds count from the epoch, by the store's clock.
    seconds: int

    @property
    def key(self) -> str:
        return f"{CONFIRMATIONS}/{self.export_id}_{self.run_id}_{self.seconds}"


def parse_confirmation(key: str) -> Confirmation | None:
    """Returns None for a file of another program."""
    found = _CONFIRMATION_KEY.fullmatch(key)
    return Confirmation(found[1], found[2], int(found[3])) if found else None


def blob_key(digest: str) -> str:
    return f"{BLOBS}/{digest.replace(':', '/')}"


def record_key(export_id: str) -> str:
    return f"{EXPORTS}/{export_id}.json"


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def lock(self, mode: Literal["shared", "exclusive"]) -> Lock:
        return Lock(self.backend, mode, LockTimes())

    def warn_of_missing_rights(self, warn: Warn, prunes: bool = False) -> None:
        """This run may succeed without these rights, and their lack would otherwise show only months later."""
        of_prunes = (EXPORTS, f"{BLOBS}/sha256", CONFIRMATIONS) if prunes else ()
        for denial in self.backend.denied_deletes((LOCKS, *of_prunes)):
            warn(f"{denial}, or the first run that has something to remove there will fail")

    def refuse_foreign_layout(self) -> None:
        index = read_whole(self.backend, INDEX)
        if index is not None and fingerprint_in(index) is None and not self.export_ids():
            raise StoreError(
                f"{self.backend.location} holds an {INDEX} that another tool wrote, and an export would replace it; "
                "choose another base_path"
            )

    def exists(self) -> bool:
        """Returns whether an export has ever been committed here."""
        return bool(self.export_ids()) or fingerprint_in(read_whole(self.backend, INDEX)) is not None

    def index_lags(self) -> bool:
        return fingerprint_in(read_whole(self.backend, INDEX)) != fingerprint(self.history())

    def blob_sizes(self) -> dict[str, int]:
        found = ((entry.key[len(BLOBS) + 1 :].replace("/", ":"), entry.size) for entry in self.backend.list(BLOBS))
        return {digest: size for digest, size in found if is_digest(digest)}

    def read_manifest(self, digest: str) -> bytes | None:
        """Returns None if the manifest is absent or damaged."""
        content = read_whole(self.backend, blob_key(digest))
        return content if content is not None and digest_of(content, algorithm_of(digest)) == digest else None

    def write_blob(self, digest: str, size: int, chunks: Iterable[bytes]) -> None:
        self.backend.write(blob_key(digest), verified(chunks, digest, size), size)

    def export_ids(self) -> list[str]:
        """Returns the ids, newest first."""
        names = (entry.key[len(EXPORTS) + 1 :] for entry in self.backend.list(EXPORTS))
        stems = (name.removesuffix(".json") for name in names if name.endswith(".json"))
        return sorted(filter(EXPORT_ID.fullmatch, stems), reverse=True)

    def confirmations(self) -> list[Confirmation]:
        """Returns the confirmations sorted by export, and oldest first within each export."""
        return sorted(filter(None, (parse_confirmation(entry.key) for entry in self.backend.list(CONFIRMATIONS))))

    def history(self) -> dict[str, Confirmation | None]:
        """Maps each export's id to its last confirmation. The export last written or confirmed comes first."""
        last = {confirmation.export_id: confirmation for confirmation in self.confirmations()}
        ordered = sorted(self.export_ids(), key=lambda found: last[found].run_id if found in last else found)
        return {export_id: last.get(export_id) for export_id in reversed(ordered)}

    def next_id(self, seconds: float) -> str:
        used = [*self.export_ids(), *(confirmation.run_id for confirmation in self.confirmations())]
        return new_id(seconds, max(used, default=None))

    def record(
        self, export_id: str, confirmation: Confirmation | None = None, images: ImageDecoder | None = None
    ) -> Record | None:
        content = read_whole(self.backend, record_key(export_id))
        if content is None:
            return None
        confirmed_at = confirmation and timestamp(confirmation.seconds)
        return replace(decode(content, export_id, images), confirmed_at=confirmed_at)

    def records(self, on_unreadable: OnUnreadable | None = None) -> Iterator[Record]:
        """Reads the records one by one, in the order of `history`. An unreadable one raises without `on_unreadable`."""
        images = ImageDecoder()
        for export_id, confirmation in self.history().items():
            try:
                if record := self.record(export_id, confirmation, images):
                    yield record
            except UnreadableRecord as error:
                if on_unreadable is None:
                    raise
                on_unreadable(str(error))

    def commit(self, record: Record, lock: Lock, content: bytes | None = None) -> None:
        """Writes the record, which makes the export visible. Raises if any of its blobs is missing.

        `content` is the file of a copied record, which may have fields that this release does not know.
        """
        lock.confirm()
        if gone := self._absent_blobs(record):
            raise StoreError(f"{gone[0]} vanished from {self.backend.location} during the export; run it again")
        self.backend.sync()
        content = content or encode(record)
        self.backend.write(record_key(record.id), [content], len(content), lock.confirm())
        try:
            lock.confirm()
        except LockLost:
            # A complete export stays, because a prune may already have removed the older exports that it replaces.
            with suppress(StoreError):
                if self._absent_blobs(record):
                    self.backend.delete([record_key(record.id)])
            raise
        finally:
            self.backend.sync()

    def confirm(self, export_id: str, lock: Lock) -> None:
        """Notes that this run found the images of an export again."""
        self.write_confirmation(Confirmation(export_id, self.next_id(lock.renewed_at), int(lock.renewed_at)), lock)

    def write_confirmation(self, confirmation: Confirmation, lock: Lock) -> None:
        of_export = (other for other in self.confirmations() if other.export_id == confirmation.export_id)
        earlier = [other.key for other in of_export if other < confirmation]
        self.backend.write(confirmation.key, [b""], 0, lock.confirm())
        self.backend.sync()
        # An export's login may be allowed to delete only locks. Confirmations that stay are pruned with their export.
        with suppress(StoreError):
            self.backend.delete(earlier)

    def _absent_blobs(self, record: Record) -> list[str]:
        present = self.blob_sizes()
        return [digest for digest, size in record.blobs.items() if present.get(digest) != size]

    def pins(self, on_unreadable: OnUnreadable | None = None, ignored: Collection[str] = ()) -> dict[str, str]:
        """Maps each owner to the export that it pins. An unreadable pin raises without `on_unreadable`."""
        pins = {}
        keys = {entry.key for entry in self.backend.list(PINS) if _PIN_KEY.fullmatch(entry.key)}
        for key in sorted(keys - set(map(pin_key, ignored))):
            content = read_whole(self.backend, key)
            try:
                if content is not None:
                    owner, export_id = decode_pin(content, key)
                    pins[owner] = export_id
            except UnreadablePin as error:
                if on_unreadable is None:
                    raise
                on_unreadable(str(error))
        return pins

    def pin(self, owner: str, export_id: str) -> bool:
        """Replaces the owner's earlier pin, and returns whether anything changed. Call it under a lock."""
        if export_id not in self.export_ids():
            raise StoreError(f"cannot pin export {export_id} for {owner}: it is not in {self.backend.location}")
        content = encode_pin(owner, export_id)
        if read_whole(self.backend, pin_key(owner)) == content:
            return False
        write_whole(self.backend, pin_key(owner), content)
        self.backend.sync()
        return True

    def has_pin(self, owner: str) -> bool:
        return read_whole(self.backend, pin_key(owner)) is not None

    def unpin(self, owner: str) -> bool:
        """Returns whether the owner had a pin. It needs no lock."""
        if not self.has_pin(owner):
            return False
        self.backend.delete([pin_key(owner)])
        self.backend.sync()
        return True

    def outdated_files(self, on_unreadable: OnUnreadable | None = None) -> dict[str, bytes]:
        """Returns the correct content of each derived file that does not match the records."""
        outdated = {} if read_whole(self.backend, LAYOUT) == LAYOUT_CONTENT else {LAYOUT: LAYOUT_CONTENT}
        index = read_whole(self.backend, INDEX)
        if fingerprint_in(index) != fingerprint(self.history()):
            derived = derive_index(self.records(on_unreadable))
            if derived != index:
                outdated[INDEX] = derived
        return outdated

    def refresh_derived_files(self, on_unreadable: OnUnreadable | None = None) -> bool:
        """Returns whether anything was written. It checks again afterwards, as another export may have committed."""
        changed = False
        while outdated := self.outdated_files(on_unreadable):
            for key, content in outdated.items():
                write_whole(self.backend, key, content)
            self.backend.sync()
            changed = True
        return changed
