"""Authorized requests to one repository: tries each credential, and keeps the one that works."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..._oci.errors import Denied
from .credentials import Credential
from .endpoint import Endpoint, parse_challenge
from .transport import Request, Response, origin_of


class Session:
    def __init__(self, endpoint: Endpoint, scope: str, credentials: Callable[[], Sequence[Credential]]) -> None:
        """`credentials` is called only if the registry asks for a login, since it may have to read Secrets."""
        self.endpoint = endpoint
        self._scopes = frozenset([scope])
        self._pushes = scope.endswith("push")
        self._credentials = credentials
        self._accepted: list[Credential | None] = []

    def send(self, request: Request, *more_scopes: str) -> Response:
        """`more_scopes` are needed for this request only, such as that of the repository which a mount reads."""
        if origin_of(request.url) != origin_of(self.endpoint.url):
            return self.endpoint.send(request)
        if self.endpoint.challenge is None:
            response = self.endpoint.send(request)
            if not self._read_challenge(response):
                return _unless_refused(response)
        missing, refusals = None, {}
        for credential in self._candidates():
            try:
                response = self._send_as(credential, request, frozenset(more_scopes))
            except Denied as refusal:
                refusals[credential] = refusal
                continue
            if response.ok:
                self._accepted = [credential]
            # Before a push, 404 is the usual answer and no reason to try another login.
            if response.status != 404 or self._pushes:
                return response
            # Some registries hide a repository from a login that may not read it.
            missing = response
        if missing:
            return missing
        users = ", ".join(credential.username or "a token" for credential in refusals if credential)
        places = "registries" if self._pushes else "registries or a pull secret"
        remedy = f"tried the login of {users}" if users else f"give a login in {places}"
        raise Denied(f"{next(iter(refusals.values()))}; {remedy}")

    def _candidates(self) -> Iterator[Credential | None]:
        accepted = self._accepted
        yield from accepted
        # The login that could read may be unable to write.
        if self._pushes or not accepted:
            yield from (other for other in (*dict.fromkeys(self._credentials()), None) if other not in accepted)

    def _send_as(self, credential: Credential | None, request: Request, more_scopes: frozenset[str]) -> Response:
        def send(header: str | None) -> Response:
            headers = {**request.headers, "Authorization": header} if header else request.headers
            return self.endpoint.send(replace(request, headers=headers))

        first = self.endpoint.authorization(credential, self._scopes | more_scopes, refused=None)
        response = send(first)
        if self._read_challenge(response):
            # The token has expired, or covers too little.
            second = self.endpoint.authorization(credential, self._scopes | more_scopes, refused=first)
            if second != first:
                response = send(second)
        return _unless_refused(response)

    def _read_challenge(self, response: Response) -> bool:
        # The target of a redirect must not decide where credentials are sent.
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
