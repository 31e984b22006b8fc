"""The Kubernetes API client of hosts and agents. It needs only Python's standard library."""

from __future__ import annotations

import base64
import http.client
import json
import ssl
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from .._base import codec, tls
from .._base.errors import Failure
from .._base.timeouts import described, stretched

Object = dict[str, Any]


@dataclass(frozen=True)
class Access:
    server: str
    ca_file: str
    cert_file: str
    key_file: str


@dataclass(frozen=True)
class Endpoint:
    """All the ways in which a kubeconfig can say how to reach a server."""

    server: str
    context: ssl.SSLContext
    authorization: str = field(default="", repr=False)
    # This is the name in the server's certificate, if it differs from the URL's.
    server_name: str = ""
    proxy: str = field(default="", repr=False)


class Unreachable(Failure):
    pass


class Refused(Failure):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, access: Access | Endpoint, attempts: int = 8) -> None:
        endpoint = _endpoint(access) if isinstance(access, Access) else access
        self._server, self._attempts = endpoint.server, attempts
        self._prefix = urlsplit(endpoint.server).path.rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if endpoint.authorization:
            self._headers["Authorization"] = endpoint.authorization
        self._connection = _Connection(endpoint)

    def get(self, path: str, query: Mapping[str, str] | None = None, accept: str = "application/json") -> Object | None:
        try:
            return self.call("GET", path, query, headers={"Accept": accept})
        except Refused as error:
            if error.status != 404:
                raise
            return None

    def items(
        self, path: str, query: Mapping[str, str] | None = None, accept: str = "application/json"
    ) -> Iterator[Object]:
        paging = {**(query or {}), "limit": "500"}
        while True:
            page = self.call("GET", path, paging, headers={"Accept": accept})
            yield from page.get("items") or []
            paging["continue"] = page["metadata"].get("continue", "")
            if not paging["continue"]:
                return

    def watch(self, path: str, query: Mapping[str, str]) -> Iterator[Object]:
        """Yields events until the server ends the watch. `timeoutSeconds` in the query must be under 30."""
        try:
            self._connection.request(
                "GET", f"{self._prefix}{path}?{urlencode({**query, 'watch': '1'})}", None, self._headers
            )
            response = self._connection.getresponse()
            if response.status != 200:
                raise Refused(f"GET {path}: {_message(response.read())}", response.status)
            yield from map(json.loads, response)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Unreachable(f"the API server at {self._server} broke off the watch of {path}: {error}") from error
        finally:
            self._connection.close()

    def patch(self, path: str, kind: str, body: Object, query: Mapping[str, str] | None = None) -> Object:
        return self.call("PATCH", path, query, body, {"Content-Type": f"application/{kind}"})

    def delete(self, path: str, query: Mapping[str, str] | None = None, body: Object | None = None) -> None:
        """Deletes an object. It is no error if the object is gone already."""
        try:
            self.call("DELETE", path, query, body)
        except Refused as error:
            if error.status != 404:
                raise

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Object | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Object:
        target = self._prefix + (f"{path}?{urlencode(query)}" if query else path)
        # Server-side apply reads the body as YAML, which refuses JSON's escapes for characters such as emoji.
        payload = None if body is None else codec.document(body, compact=True).encode(errors="backslashreplace")
        trouble = ""
        for attempt in range(self._attempts):
            time.sleep(attempt / 2)
            try:
                self._connection.request(method, target, payload, {**self._headers, **(headers or {})})
                response = self._connection.getresponse()
                answer = response.read()
            except (OSError, http.client.HTTPException) as error:
                self._connection.close()
                trouble = described(error)
                continue
            if response.status < 300:
                try:
                    return dict(json.loads(answer))
                except (ValueError, TypeError):
                    raise Unreachable(f"{self._server} is no API server: {path} is not a JSON object") from None
            trouble = _message(answer)
            if response.status < 500 and response.status != 429:
                raise Refused(f"{method} {path}: {trouble}", response.status)
        raise Unreachable(f"the API server at {self._server} does not answer {method} {path}: {trouble}")


class _Connection(http.client.HTTPConnection):
    def __init__(self, endpoint: Endpoint) -> None:
        server, proxy = urlsplit(endpoint.server), urlsplit(endpoint.proxy)
        self._tls = endpoint.context if server.scheme == "https" else None
        self._server_name = endpoint.server_name or server.hostname
        self.default_port = 443 if self._tls else 80
        host, port = server.hostname or "", server.port or self.default_port
        if not proxy.hostname:
            super().__init__(host, port, timeout=stretched(30))
            return
        super().__init__(proxy.hostname, proxy.port or 80, timeout=stretched(30))
        login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        self.set_tunnel(host, port, {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {})

    def connect(self) -> None:
        super().connect()
        if self._tls:
            self.sock = self._tls.wrap_socket(self.sock, server_hostname=self._server_name)


def _endpoint(access: Access) -> Endpoint:
    try:
        context = tls.verifying(access.ca_file, access.cert_file, access.key_file)
    except OSError as error:
        raise Unreachable(f"cannot load {access.ca_file}, {access.cert_file} or its key: {error}") from error
    return Endpoint(access.server, context)


def connect(access: Access, check_mode: bool) -> Client | None:
    """Returns a client, or None in check mode if the cluster does not answer, as before it exists."""
    try:
        client = Client(access, attempts=1 if check_mode else 8)
        if check_mode:
            client.get("/version")
    except Unreachable:
        if check_mode:
            return None
        raise
    return client


def _message(answer: bytes) -> str:
    try:
        return str(json.loads(answer)["message"])
    except (ValueError, KeyError, TypeError):
        return answer.decode(errors="replace")[:500]
