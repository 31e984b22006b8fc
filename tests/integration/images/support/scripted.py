"""A registry that misbehaves on request, and has the referrers API that docker-registry lacks."""

import json
import random
import re
from collections.abc import Callable
from urllib.parse import urlsplit

from .content import OCI, Blob, image, index, layer
from .servers import Handler

BIG = layer(random.Random(0).randbytes(3 * 2**20))
APP = image("app", BIG)
GET_BIG = f"GET .*{BIG.digest}"


def status(code: int, **headers: str) -> Callable[[Handler], None]:
    return lambda request: request.reply(code, headers={name.replace("_", "-"): v for name, v in headers.items()})


class ScriptedRegistry:
    def __init__(self) -> None:
        self.host = ""
        self.content: dict[str, Blob] = {}
        self.referrers: dict[str, list[Blob]] | None = None
        self.requests: list[tuple[str, str, dict]] = []
        self._faults: list[list] = []

    def add(self, name: str, root: Blob) -> str:
        self.content |= {blob.digest: blob for blob in root.closure()} | {name: root}
        return f"{self.host}/{name}"

    def on(self, pattern: str, fault: Callable[[Handler], None], times: int = 10**6) -> None:
        """`fault` answers the next requests whose `METHOD path` matches."""
        self._faults.append([pattern, fault, times])

    def seen(self, pattern: str) -> list[dict]:
        """Returns the headers of the matching requests."""
        return [headers for method, path, headers in self.requests if re.search(pattern, f"{method} {path}")]

    def answer(self, request: Handler) -> None:
        self.requests.append((request.command, request.path, dict(request.headers)))
        for entry in self._faults:
            pattern, fault, times = entry
            if times and re.search(pattern, f"{request.command} {request.path}"):
                entry[2] -= 1
                return fault(request)
        return self.serve(request)

    def serve(self, request: Handler) -> None:
        repository, kind, name = urlsplit(request.path).path.removeprefix("/v2/").rsplit("/", 2)
        if kind == "referrers" and self.referrers is not None:
            listed = index(*self.referrers.get(name, []))
            return request.reply(200, listed.data, {"Content-Type": f"{OCI}.index.v1+json"})
        blob = self.content.get(name if ":" in name else f"{repository}:{name}")
        if blob is None or kind not in ("blobs", "manifests"):
            return request.reply(404, json.dumps({"errors": [{"code": "UNKNOWN"}]}).encode())
        if start := re.fullmatch(r"bytes=(\d+)-", request.headers.get("Range", "")):
            size = len(blob.data)
            return request.reply(
                206, blob.data[int(start[1]) :], {"Content-Range": f"bytes {start[1]}-{size - 1}/{size}"}
            )
        return request.reply(200, blob.data, {"Content-Type": blob.media_type, "Docker-Content-Digest": blob.digest})
