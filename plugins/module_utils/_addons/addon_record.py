"""The list of the addons' objects, which is kept in the cluster so that any control plane can prune."""

from __future__ import annotations

import json
from dataclasses import dataclass

from .._base import codec
from .._base.errors import Failure
from .._k8s.client import Client, Object, Refused
from .._k8s.kinds import Identity

FORMAT = 1
NAME = "boatyard-addons"
IDENTITY = Identity("", "ConfigMap", "kube-system", NAME)
# We created and reconcile an owned object, only created a seeded one, and found an adopted one already there.
OWNED, SEEDED, ADOPTED = "owned", "seeded", "adopted"

Entries = dict[Identity, str]

_FOLDER = "/api/v1/namespaces/kube-system/configmaps"
_KEY = "record.json"


@dataclass(frozen=True)
class _Stored:
    format: int
    # Each entry has the group, kind, namespace, name and ownership of an object.
    objects: list[list[str]]


def parse(text: str) -> Entries:
    remedy = "delete it; the objects that exist by then are no longer pruned"
    stored = codec.load_stored(_Stored, text, str(IDENTITY), FORMAT, remedy)
    try:
        return {Identity(group, kind, namespace, name): how for group, kind, namespace, name, how in stored.objects}
    except (TypeError, ValueError):
        raise Failure(f"{IDENTITY} is damaged; {remedy}") from None


def render(entries: Entries) -> str:
    lines = ",\n".join(json.dumps([*named, ownership]) for named, ownership in sorted(entries.items()))
    return f'{{"format": {FORMAT}, "objects": [\n{lines}\n]}}\n'


class Record:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._found = client.get(f"{_FOLDER}/{NAME}")
        self.entries = parse(self._found.get("data", {}).get(_KEY, "")) if self._found else {}

    def save(self, entries: Entries) -> None:
        if entries == self.entries:
            return
        # The resourceVersion that was read makes the server refuse a write over another run's.
        body: Object = {**(self._found or {"metadata": {"name": NAME}}), "data": {_KEY: render(entries)}}
        method, path = ("PUT", f"{_FOLDER}/{NAME}") if self._found else ("POST", _FOLDER)
        try:
            self._found = self._client.call(method, path, body=body)
        except Refused as error:
            if error.status == 409:
                raise Failure("another run is changing the addons; run again when it has ended") from None
            raise
        self.entries = dict(entries)
