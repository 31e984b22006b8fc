"""Bootstrap tokens. Only `Token.value` holds the secret: no change or error does."""

from __future__ import annotations

import base64
import re
import secrets
import string
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import Any

from .._base import codec, values
from .._base.errors import InvalidInput, Problems
from .._base.formatting import RFC3339
from .._host.files import Changes
from .._k8s.client import Client, Object, Refused

# This is kubeadm's group, so that a token has the same rights on kubeadm's clusters.
NODE_GROUP = "system:bootstrappers:kubeadm:default-node-token"
USAGES = ("authentication", "signing")
MAX_DAYS = 3650

_TYPE = "bootstrap.kubernetes.io/token"
_SECRETS = "/api/v1/namespaces/kube-system/secrets"
_PREFIX = "bootstrap-token-"
_ID, _SECRET = "[a-z0-9]{6}", "[a-z0-9]{16}"
_ATTEMPTS = 3


@dataclass(frozen=True)
class Request:
    """Selects the token with that id, or else the tokens with that description."""

    id: str = ""
    secret: str = field(default="", repr=False)
    description: str = ""
    ttl: float = 86400
    # A token with no more seconds left than this is not reused.
    min_remaining: float = 0
    groups: tuple[str, ...] = (NODE_GROUP,)
    usages: tuple[str, ...] = USAGES


@dataclass(frozen=True)
class Token:
    id: str
    secret: str = field(repr=False)
    description: str
    # The time is in RFC 3339. It is empty for a token that never expires.
    expiration: str
    groups: tuple[str, ...]
    usages: tuple[str, ...]

    @property
    def value(self) -> str:
        """Returns the whole token, or "" if check mode has not created it."""
        return self.secret and f"{self.id}.{self.secret}"


def group(value: object) -> str:
    name = values.text(value)
    if not re.fullmatch(r"system:bootstrappers:[a-z0-9:-]{0,255}[a-z0-9]", name):
        raise InvalidInput(f"{name!r} is not system:bootstrappers: followed by lower-case letters, digits, : and -")
    return name


def read_request(options: Mapping[str, Any]) -> Request:
    problems = Problems()
    given, token_id = (options["token"] or "").strip(), options["id"] or ""
    if given and not re.fullmatch(rf"{_ID}\.{_SECRET}", given):
        problems.add("token: must be 6 lower-case letters or digits, a dot, and 16 more")
    if token_id and not re.fullmatch(_ID, token_id):
        problems.add("id: must be 6 lower-case letters or digits, the part of a token before its dot; quote it")
    if not (given or token_id or options["description"]):
        problems.add("give a token, an id or a description, by which the next run finds the token again")
    if not options["usages"]:
        problems.add(f"usages: give at least one of {', '.join(USAGES)}")
    seconds, groups = {}, set()
    for name in ("ttl", "min_remaining"):
        with problems.about(name):
            seconds[name] = values.duration(options[name])
    if not 1 <= seconds.get("ttl", 1) <= MAX_DAYS * 86400:
        problems.add(f"ttl: {options['ttl']!r} is not from 1s to {MAX_DAYS}d")
    elif len(seconds) == 2 and seconds["min_remaining"] >= seconds["ttl"]:
        problems.add("min_remaining: must be less than ttl, or every run would make a new token")
    for name in options["groups"]:
        with problems.about("groups"):
            groups.add(group(name))
    problems.raise_if_any()
    return Request(
        id=given[:6] or token_id,
        secret=given[7:],
        description=options["description"] or "",
        groups=tuple(sorted(groups)),
        usages=tuple(sorted(set(options["usages"]))),
        **seconds,
    )


def ensure(client: Client, request: Request, changes: Changes) -> Token:
    """A token that is reused keeps its secret and its expiry."""
    attempts = _ATTEMPTS
    while True:
        try:
            return _ensure(client, request, changes)
        except Refused as error:
            # The token cleaner or another run came between reading and writing.
            attempts -= 1
            if error.status not in (404, 409) or not attempts:
                raise


def remove(client: Client, request: Request, changes: Changes) -> None:
    for stored in _matching(client, request):
        name = stored["metadata"]["name"]
        changes.act(
            f"delete bootstrap token {name.removeprefix(_PREFIX)}", partial(client.delete, f"{_SECRETS}/{name}")
        )


def _ensure(client: Client, request: Request, changes: Changes) -> Token:
    now = datetime.now(timezone.utc)
    found = {_parsed(stored): stored for stored in _matching(client, request)}
    usable = [token for token in found if _is_usable(token, request, now)]
    before: Token | None
    if usable:
        wanted = before = max(usable, key=lambda token: (_seconds_left(token, now), token.id))
    else:
        # Without an id, a token that is about to expire is left for the machines that already have it.
        before = next(iter(found), None) if request.id else None
        made = (lambda length: "") if changes.check_mode else _random
        expiration = (now + timedelta(seconds=request.ttl)).strftime(RFC3339)
        wanted = Token(request.id or made(6), request.secret or made(16), "", expiration, (), ())
    description = request.description or (before.description if before else "")
    wanted = replace(wanted, description=description, groups=request.groups, usages=request.usages)
    if wanted != before:
        if not changes.check_mode:
            _store(client, wanted, found[before] if before else None)
        renewed = before is not None and before.secret != wanted.secret
        title = f"bootstrap token {wanted.id}".strip()
        changes.show(title, _shown(before, False) if before else "", _shown(wanted, renewed))
    return wanted


def _matching(client: Client, request: Request) -> list[Object]:
    selector = f"type={_TYPE}" + (f",metadata.name={_PREFIX}{request.id}" if request.id else "")
    listed = client.call("GET", _SECRETS, {"fieldSelector": selector}).get("items") or []
    if request.id:
        return listed
    return [stored for stored in listed if request.description and _parsed(stored).description == request.description]


def _is_usable(token: Token, request: Request, now: datetime) -> bool:
    whole = bool(re.fullmatch(rf"{_ID}\.{_SECRET}", token.value))
    return whole and request.secret in ("", token.secret) and _seconds_left(token, now) > request.min_remaining


def _seconds_left(token: Token, now: datetime) -> float:
    if not token.expiration:
        return float("inf")
    try:
        end = datetime.strptime(re.sub(r"\.[0-9]+", "", token.expiration), "%Y-%m-%dT%H:%M:%S%z")
    except ValueError:
        # The API server also treats a token with an unreadable time as expired.
        return 0
    return (end - now).total_seconds()


def _parsed(stored: Object) -> Token:
    data = {key: base64.b64decode(text).decode(errors="replace") for key, text in (stored.get("data") or {}).items()}
    named = stored["metadata"]["name"] == _PREFIX + data.get("token-id", "")
    return Token(
        id=data["token-id"] if named and "token-id" in data else "",
        secret=data.get("token-secret", ""),
        description=data.get("description", ""),
        expiration=data.get("expiration", ""),
        groups=tuple(sorted(filter(None, data.get("auth-extra-groups", "").split(",")))),
        usages=tuple(usage for usage in USAGES if data.get(f"usage-bootstrap-{usage}") == "true"),
    )


def _store(client: Client, token: Token, stored: Object | None) -> None:
    data = {
        "token-id": token.id,
        "token-secret": token.secret,
        "description": token.description,
        "expiration": token.expiration,
        "auth-extra-groups": ",".join(token.groups),
        **{f"usage-bootstrap-{usage}": "true" for usage in token.usages},
    }
    name = _PREFIX + token.id
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "type": _TYPE,
        "metadata": stored["metadata"] if stored else {"name": name},
        "data": {key: base64.b64encode(text.encode()).decode() for key, text in data.items() if text},
    }
    client.call("PUT" if stored else "POST", f"{_SECRETS}/{name}" if stored else _SECRETS, body=secret)


def _shown(token: Token, renewed: bool) -> str:
    public = {name: getattr(token, name) for name in ("description", "expiration", "groups", "usages")}
    return codec.document({**public, "secret": "(new secret)" if renewed else "(secret)"})


def _random(length: int) -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(length))
