"""A store under a prefix of an S3 bucket."""

from __future__ import annotations

import base64
import hashlib
import re
import time
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

from botocore.exceptions import BotoCoreError
from urllib3.exceptions import HTTPError

from ..._oci.errors import StoreError
from ..backend import Entry, Lease, Missing, Upload
from .client import Client
from .parts import MemoryBudget, Part, buffers_for, cut, part_size_for
from .refusals import AccessDenied, explained
from .settings import Settings

_CHUNK_SIZE = 2**18
_RESUMES = 5
_DELETES_AT_ONCE = 16
# Only blobs are uploaded in parts. The whole key must match, as another store may lie under this one's prefix.
_BLOB_KEY = re.compile(r"blobs/sha[0-9]+/[0-9a-f]+")
# A right is tried on this name, which no store has.
_PROBE = "rights-check"


class Bucket:
    def __init__(self, settings: Settings, prefix: str) -> None:
        self.location = f"s3://{settings.bucket}/{prefix}".rstrip("/")
        self._name = settings.bucket
        self._prefix = prefix
        self._client = Client(settings)
        self._s3 = self._client.s3
        self._budget = MemoryBudget()
        encryption = {"ServerSideEncryption": settings.server_side_encryption, "SSEKMSKeyId": settings.kms_key_id}
        self._encryption = {name: value for name, value in encryption.items() if value}
        self._wrote_version = False

    def list(self, folder: str) -> Iterator[Entry]:
        with self._explained("list", folder):
            paginator = self._s3.get_paginator("list_objects_v2")
            for page in paginator.paginate(Bucket=self._name, Prefix=f"{self._prefix}{folder}/"):
                for item in page.get("Contents", ()):
                    yield Entry(item["Key"][len(self._prefix) :], item["Size"], item["LastModified"].timestamp())

    def read(self, key: str) -> Iterator[bytes]:
        """A cut connection is resumed where it broke, provided that the object is still the same."""
        offset = 0
        resume: dict[str, str] = {}
        with self._explained("read", key):
            for resumes_left in range(_RESUMES, -1, -1):
                response = self._s3.get_object(**self._at(key), **resume)
                try:
                    with closing(response["Body"]) as body:
                        for chunk in body.iter_chunks(_CHUNK_SIZE):
                            offset += len(chunk)
                            yield chunk
                    return
                except (BotoCoreError, HTTPError):
                    if not resumes_left:
                        raise
                    resume = {"Range": f"bytes={offset}-", "IfMatch": response["ETag"]}

    def write(self, key: str, chunks: Iterable[bytes], size: int, lease: Lease | None = None) -> None:
        part_size = part_size_for(size) if _BLOB_KEY.fullmatch(key) else size
        if size > part_size:
            # One part fills while the one before it is sent.
            with self._budget.reserved(2 * part_size), buffers_for(size, part_size) as buffers:
                self._write_in_parts(key, cut(chunks, size, buffers))
            return
        with self._budget.reserved(size), buffers_for(size, part_size) as buffers:
            body = next(cut(chunks, size, buffers), None)
            with self._explained("write", key), self._client.under(lease):
                response = self._s3.put_object(**self._at(key), **self._encryption, **_payload(body))
        self._wrote_version = _is_version(response)
        wanted = self._encryption.get("ServerSideEncryption")
        # A run's first write is its lock, so a service that ignores the header never gets a blob.
        if wanted and not response.get("ServerSideEncryption"):
            raise StoreError(
                f"{self.location} did not confirm that it encrypted {key} with {wanted}; "
                "if the service does not support that, drop storage.s3.server_side_encryption and kms_key_id"
            )

    def delete(self, keys: Iterable[str], lease: Lease | None = None) -> None:
        """Sends one request a key, as DeleteObjects cannot expire with a lease and services differ on its checksum."""

        def delete_one(key: str) -> None:
            with suppress(Missing), self._explained("delete", key), self._client.under(lease):
                self._s3.delete_object(**self._at(key))

        with ThreadPoolExecutor(_DELETES_AT_ONCE) as pool:
            list(pool.map(delete_one, keys))

    def denied_deletes(self, folders: Iterable[str]) -> Iterable[str]:
        """Deletes a key that does not exist, since S3 checks the right first. Other errors prove nothing."""
        denials: list[str] = []
        for folder in folders:
            with _noting_denial(denials), self._explained("delete in", folder):
                self._s3.delete_object(**self._at(f"{folder}/{_PROBE}"))
        with _noting_denial(denials), self._explained("abort uploads in", "blobs"):
            self._s3.abort_multipart_upload(**self._at(f"blobs/sha256/{_PROBE}"), UploadId=_PROBE)
        return denials

    def retained(self, keys: Collection[str]) -> set[str]:
        if not keys:
            return set()
        try:
            with self._explained("read the versioning of", ""):
                status = self._s3.get_bucket_versioning(Bucket=self._name).get("Status")
        except StoreError:
            # That request needs a right of its own. This run's lock, or the index, shows the status too.
            status = "Enabled" if self._wrote_version or self._has_version("index.json") else None
        if status != "Suspended":
            return set(keys) if status else set()
        with ThreadPoolExecutor(_DELETES_AT_ONCE) as pool:
            return {key for key, stays in zip(keys, pool.map(self._has_version, keys)) if stays}

    def sync(self) -> None:
        """Does nothing, because a write that S3 has acknowledged is durable."""

    def now(self) -> float:
        with self._explained("list", "locks"):
            response = self._s3.list_objects_v2(Bucket=self._name, Prefix=f"{self._prefix}locks/", MaxKeys=1)
        date = response["ResponseMetadata"]["HTTPHeaders"].get("date")
        return parsedate_to_datetime(date).timestamp() if date else time.time()

    def grant(self, holder: str) -> None:
        """Does nothing, because a lease on S3 is a request signature, which needs no preparation."""

    def revoke(self, holder: str) -> None:
        """Does nothing, because a lease's signature expires before its lock does."""

    def unfinished_uploads(self) -> Iterator[Upload]:
        # MinIO matches only a whole key, not a prefix. With no key it lists all uploads, maybe of other buckets too.
        keys = {upload.key for upload in self._uploads(f"{self._prefix}blobs/")}
        with suppress(AccessDenied):
            keys = keys or {upload.key for upload in self._uploads("")}
        for key in sorted(keys):
            yield from self._uploads(self._prefix + key)

    def discard(self, upload: Upload) -> None:
        with suppress(Missing), self._explained("abort the upload of", upload.key):
            self._s3.abort_multipart_upload(**self._at(upload.key), UploadId=upload.id)

    def _has_version(self, key: str) -> bool:
        with suppress(StoreError), self._explained("read", key):
            return _is_version(self._s3.head_object(**self._at(key)))
        return False

    def _uploads(self, prefix: str) -> Iterator[Upload]:
        with self._explained("list the unfinished uploads in", "blobs"):
            for page in self._s3.get_paginator("list_multipart_uploads").paginate(Bucket=self._name, Prefix=prefix):
                for item in page.get("Uploads", ()):
                    key = item["Key"][len(self._prefix) :]
                    if item["Key"].startswith(self._prefix) and _BLOB_KEY.fullmatch(key):
                        yield Upload(key, item["UploadId"])

    def _write_in_parts(self, key: str, parts: Iterable[Part]) -> None:
        with self._explained("write", key):
            upload = Upload(key, self._s3.create_multipart_upload(**self._at(key), **self._encryption)["UploadId"])
        try:
            with ThreadPoolExecutor(1) as sender:
                sent: Any = []
                for number, part in enumerate(parts, 1):
                    # The next part will overwrite the previous one, which must have been sent by then.
                    if sent:
                        sent[-1].result()
                    sent.append(sender.submit(self._send_part, upload, number, part))
            listing = {"Parts": [future.result() for future in sent]}
            with self._explained("write", key):
                self._s3.complete_multipart_upload(**self._at(key), UploadId=upload.id, MultipartUpload=listing)
        except BaseException:
            # If the upload cannot be aborted now, a later prune aborts it.
            with suppress(StoreError):
                self.discard(upload)
            raise

    def _send_part(self, upload: Upload, number: int, part: Part) -> dict[str, Any]:
        with self._explained("write", upload.key):
            sent = self._s3.upload_part(**self._at(upload.key), UploadId=upload.id, PartNumber=number, **_payload(part))
        return {"PartNumber": number, "ETag": sent["ETag"]}

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + key}

    def _explained(self, verb: str, key: str) -> AbstractContextManager[None]:
        return explained(f"cannot {verb} {self.location}/{key}")


@contextmanager
def _noting_denial(denials: list[str]) -> Iterator[None]:
    try:
        yield
    except AccessDenied as denial:
        denials.append(str(denial))
    except StoreError:
        pass


def _is_version(response: Any) -> bool:
    return bool(response.get("VersionId", "null") != "null")


def _payload(part: Part | None) -> dict[str, Any]:
    content = part.content if part else b""
    checksum = base64.b64encode(hashlib.md5(content, usedforsecurity=False).digest()).decode()
    return {"Body": part or b"", "ContentLength": len(content), "ContentMD5": checksum}
