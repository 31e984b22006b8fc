"""The writing half of the distribution protocol, for one repository of the target registry."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import urlencode

from ..._oci.digests import algorithm_of
from ..._oci.errors import Denied, ImageError, NotFound
from ..._oci.manifest import Descriptor
from ..registry.repository import Repository
from ..registry.session import Session
from ..registry.transport import Request, Response, UploadBroken, host_of
from .source import Stored

Chunks = Callable[[], Iterable[bytes]]


class Target:
    def __init__(self, session: Session, path: str) -> None:
        self._session = session
        self._transport = session.endpoint.transport
        self.path = path
        self.reader = Repository(session, path)

    def ping(self) -> None:
        """Fails if the registry cannot be reached, and learns how it asks for a login."""
        with suppress(Denied):
            self._session.send(Request("GET", f"{self._session.endpoint.url}/v2/", {}))

    def has_blob(self, digest: str) -> bool:
        try:
            self.reader.confirm_blob(digest)
        except NotFound:
            return False
        return True

    def digest_under(self, name: str) -> str | None:
        try:
            return self.reader.peek_manifest(name).digest
        except NotFound:
            return None

    def put_manifest(self, name: str, stored: Stored) -> None:
        headers = {"Content-Type": stored.manifest.descriptor.media_type}
        response = self._session.send(Request("PUT", f"{self.reader.url}/manifests/{name}", headers, stored.content))
        response.raise_for_status(f"manifest {name}")
        kept = response.headers.get("Docker-Content-Digest", "")
        if algorithm_of(kept) == algorithm_of(stored.digest) and kept != stored.digest:
            raise ImageError(f"{host_of(response.url)} rewrote manifest {stored.digest} as {kept}")

    def put_blob(self, blob: Descriptor, chunks: Chunks, holder: str | None) -> bool:
        """Mounts the blob from the repository `holder` if possible. Returns whether it had to be uploaded instead."""
        timeouts, failures = self._transport.timeouts, 0
        started = self._mount(blob, holder) if holder else None
        if started and started.status == 201:
            return False
        while True:
            try:
                self._upload(started or self._start({}), blob, chunks)
                return True
            except UploadBroken as error:
                started, failures = None, failures + 1
                if failures == timeouts.attempts:
                    raise ImageError(f"blob {blob.digest}: {error}, after {failures} attempts") from error
                time.sleep(max(error.wait, timeouts.pause(failures)))
            # The upload may have succeeded, with only the answer lost.
            if self.has_blob(blob.digest):
                return True

    def _mount(self, blob: Descriptor, holder: str) -> Response | None:
        """A registry that will not mount starts an upload instead, or refuses."""
        with suppress(Denied):
            response = self._start({"mount": blob.digest, "from": holder}, f"repository:{holder}:pull")
            if response.ok:
                return response
        return None

    def _start(self, query: dict[str, str], *more_scopes: str) -> Response:
        url = f"{self.reader.url}/blobs/uploads/" + (f"?{urlencode(query)}" if query else "")
        return self._session.send(Request("POST", url, {}, b""), *more_scopes)

    def _upload(self, started: Response, blob: Descriptor, chunks: Chunks) -> None:
        started.raise_for_status(f"an upload to {self.path}")
        if "Location" not in started.headers:
            raise ImageError(f"{host_of(started.url)} did not say where to upload")
        url = self._transport.resolve_link(started.url, started.headers["Location"])
        url += ("&" if "?" in url else "?") + urlencode({"digest": blob.digest})
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(blob.size)}
        response = self._session.send(Request("PUT", url, headers, chunks))
        if response.status in (404, 416):
            # The registry has lost track of the upload, as after a restart.
            raise UploadBroken(response.describe())
        response.raise_for_status(f"blob {blob.digest}")
