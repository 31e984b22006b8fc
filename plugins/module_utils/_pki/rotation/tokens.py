"""Finds the service-account tokens that a retiring key has signed: in Secrets, and in the pods of this host."""

from __future__ import annotations

import base64
import json
import os
import re
import time
from contextlib import suppress
from functools import partial
from typing import Any

from ..._base import pem
from ..._base.errors import Failure, some
from ..._host import files, systemd
from ..._host.files import Changes
from ..._host.mounts import mount_points
from ..._host.systemd import KUBELET
from ..._host.waiting import wait_until
from ..._k8s.client import Client
from .request import Request

_SECRETS = {"fieldSelector": "type=kubernetes.io/service-account-token"}
_PROJECTED = re.compile(r".*/pods/([^/]+)/volumes/kubernetes\.io~projected/.+")
# A kubelet that has just started needs this long to fetch new tokens for its pods.
_TOKEN_FETCH_SECONDS = 20


def key_ids(public_keys: str) -> list[str]:
    """Returns each key's `kid`, as it appears in a token's header."""
    return [
        base64.urlsafe_b64encode(bytes.fromhex(found)).decode().rstrip("=") for found in pem.fingerprints(public_keys)
    ]


def part_of(token: str, index: int) -> dict[str, Any]:
    """Returns a token's header (0) or claims (1), or an empty dict if the text is not a token."""
    with suppress(ValueError, IndexError, TypeError):
        return dict(json.loads(base64.urlsafe_b64decode(token.split(".")[index] + "==")))
    return {}


def replace_stored(client: Client, retiring: list[str], request: Request, changes: Changes) -> list[str]:
    """Renews the tokens in Secrets only on request, since every copy of them must then be replaced.

    Returns a message about the old tokens that remain.
    """
    if not retiring:
        return []
    stored = _stored(client, retiring)
    if stored and request.renew_tokens:
        for namespace, name in stored:
            client.patch(
                f"/api/v1/namespaces/{namespace}/secrets/{name}", "merge-patch+json", {"data": {"token": None}}
            )
            changes.note(f"renew the token in the Secret {namespace}/{name}")
        stored = _stored(client, retiring)
    return [
        f"tokens in Secrets that the old key signed: {some(['/'.join(item) for item in stored], 50)}. "
        "rotate_ca_renew_tokens renews them, after which every copy must be replaced; "
        "or delete them, or add tokens to rotate_ca_disregard"
    ] * bool(stored)


def await_mounted(retiring: list[str], grace: float, timeout: float, changes: Changes, in_turn: bool) -> bool:
    """Waits until no pod here has a token of a retiring key, and its programs have had time to read the new one.

    Returns False if that takes a restart of the kubelet, and it is not this host's turn.
    """

    def unmet() -> list[str]:
        old = sorted({pod for pod, token in _mounted() if part_of(token, 0).get("kid") in retiring})
        return [f"the pods with the UIDs {some(old)} still have tokens of the old key"] * bool(old)

    if not retiring or changes.check_mode:
        return True
    try:
        wait_until(unmet, 0 if in_turn else _TOKEN_FETCH_SECONDS)
    except Failure:
        if not in_turn:
            return False
        # The kubelet caches a token for most of an hour, but only in memory, so a restart makes it fetch new ones.
        changes.act(f"restart {KUBELET}", partial(systemd.control, "restart", KUBELET))
        wait_until(unmet, timeout)
    newest = max((part_of(token, 1).get("iat", 0) for _, token in _mounted()), default=0)
    time.sleep(max(0, min(grace, newest + grace - time.time())))
    return True


def _stored(client: Client, retiring: list[str]) -> list[tuple[str, str]]:
    found = []
    for secret in client.items("/api/v1/secrets", _SECRETS):
        token = base64.b64decode((secret.get("data") or {}).get("token", "")).decode(errors="replace")
        # Legacy tokens have no `kid`, and count as signed by a retiring key.
        if token and (part_of(token, 0).get("kid") or retiring[0]) in retiring:
            found.append((secret["metadata"]["namespace"], secret["metadata"]["name"]))
    return found


def _mounted() -> list[tuple[str, str]]:
    """Returns the pod's UID and the content of each file in a projected volume."""
    found = []
    for volume in filter(None, map(_PROJECTED.fullmatch, mount_points())):
        for folder, _, names in os.walk(f"{volume[0]}/..data/"):
            found += [(volume[1], files.read(f"{folder}/{name}") or "") for name in names]
    return found
