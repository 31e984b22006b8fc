"""Authorized requests to one repository: tries each credential, and keeps the one that works."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..errors import Denied
from .challenge import parse_challenge
from .credentials import Credential
from .endpoint import Endpoint
from .transport import Request, Response, origin_of


class Session:
    def __init__(self, endpoint: Endpoint, scope: str, credentials: Callable[[], Sequence[Credential]]) -> None:
        """`credentials` is called only if the registry asks for a login, since it may have to read Secrets."""
        self.endpoint = endpoint
        self._scopes = frozenset([scope])
        self._credentials = credentials
        self._accepted: list[Credential | None] = []

    def send(self, request: Request) -> Response:
        if origin_of(request.url) != origin_of(self.endpoint.url):
            return self.endpoint.send(request)
        if self.endpoint.challenge is None:
            response = self.endpoint.send(request)
            if not self._take_challenge(response):
                return _unless_refused(response)
        candidates = self._accepted or [*dict.fromkeys(self._credentials()), None]
        missing, refusals = None, []
        for credential in candidates:
            try:
                response = self._send_as(credential, request)
            except Denied as refusal:
                refusals.append(refusal)
                continue
            if response.ok:
                self._accepted = [credential]
            if response.status != 404:
                return response
            # Some registries hide a repository from a login that may not read it.
            missing = response
        if missing:
            return missing
        users = ", ".join(credential.username or "a token" for credential in candidates if credential)
        remedy = f"tried the login of {users}" if users else "give a login in registries or a pull secret"
        raise Denied(f"{refusals[0]}; {remedy}")

    def _send_as(self, credential: Credential | None, request: Request) -> Response:
        def send(header: str | None) -> Response:
            headers = {**request.headers, "Authorization": header} if header else request.headers
            return self.endpoint.send(replace(request, headers=headers))

        first = self.endpoint.authorization(credential, self._scopes, refused=None)
        response = send(first)
        if self._take_challenge(response):
            # The token has expired, or covers too little.
            second = self.endpoint.authorization(credential, self._scopes, refused=first)
            if second != first:
                response = send(second)
        return _unless_refused(response)

    def _take_challenge(self, response: Response) -> bool:
        # The target of a redirect does not get to say where credentials go.
        if response.status != 401 or origin_of(response.url) != origin_of(self.endpoint.url):
            return False
        challenge = parse_challenge(response.headers.get("WWW-Authenticate", ""))
        if challenge:
            self.endpoint.challenge = challenge
            self._scopes |= challenge.scopes
        return challenge is not None


def _unless_refused(response: Response) -> Response:
    if response.status in (401, 403):
        raise Denied(response.describe())
    return response
